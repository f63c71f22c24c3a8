import { noteActivity } from "./idle.js";
import { refresh } from "./live.js";
import { asOne, ofDrop, ofFiles, ofFolder } from "./picking.js";
import { zip } from "./zip.js";

const form = document.getElementById("upload");
let queue = Promise.resolve();
let unfinished = 0;

function post(fields, onProgress) {
  // Not fetch, which cannot report an upload's progress.
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", form.action);
    request.responseType = "json";
    request.upload.onprogress = (event) => {
      // A long upload must not be cut off as idle.
      noteActivity();
      onProgress(event.loaded / event.total);
    };
    request.onerror = () => reject(new Error("The server is out of reach. Try again."));
    request.onload = () => {
      if (request.status === 202) return resolve();
      if (request.status === 401) return reject(new Error("You are signed out. Reload the page."));
      const causes = Object.values(request.response ?? {}).flat().join(" ");
      reject(new Error(causes || `The server answered ${request.status}.`));
    };
    request.send(fields);
  });
}

function addRow(...content) {
  const row = document.createElement("li");
  row.append(...content);
  document.getElementById("transfers").append(row);
  return row;
}

function refuse(row, name, error) {
  row.className = "notice error";
  row.textContent = `${name} was not uploaded. ${error.message}`;
}

function send({ name, entries, zipped }, fields) {
  const progress = document.createElement("progress");
  const row = addRow(name, progress);
  unfinished++;
  queue = queue.then(async () => {
    try {
      if (!entries.length) throw new Error("It is empty.");
      if (entries.reduce((size, [, file]) => size + file.size, 0) > Number(form.dataset.limit)) {
        throw new Error("It is over the size limit. Send it in parts, or use oct-triage import.");
      }
      fields.set("file", zipped ? await zip(entries) : entries[0][1], zipped ? `${name}.zip` : name);
      await post(fields, (share) => (progress.value = share));
      if (unfinished === 1) await refresh();
      row.remove();
    } catch (error) {
      refuse(row, name, error);
    } finally {
      unfinished--;
    }
  });
}

async function sendAll(finding) {
  const fields = new FormData(form);
  const hasManifest = form.elements.manifest.files.length > 0;
  if (!hasManifest) fields.delete("manifest");
  // Left in place, these would be given to the next patient's files.
  form.elements.patient_id.value = form.elements.manifest.value = "";
  try {
    const uploads = hasManifest ? asOne(await finding) : await finding;
    fields.set("bulk", uploads.length > Number(form.dataset.bulkFrom));
    for (const upload of uploads) send(upload, fields);
  } catch (error) {
    refuse(addRow(), "What you chose", error);
  }
}

form.addEventListener("change", ({ target }) => {
  if (target.type !== "file" || target.name) return;
  sendAll((target.webkitdirectory ? ofFolder : ofFiles)([...target.files]));
  target.value = "";
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (event.target === form.elements.manifest) return;
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("dragging", type === "dragover");
    if (type === "drop" && form.reportValidity()) sendAll(ofDrop(event.dataTransfer));
  });
}
form.addEventListener("click", ({ target }) => {
  const picker = target.dataset.opens;
  if (picker && form.reportValidity()) document.getElementById(picker).click();
});
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("beforeunload", (event) => {
  if (unfinished) event.preventDefault();
});
