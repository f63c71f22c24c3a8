import { refresh } from "./live.js";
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
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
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

/** One upload: a lone file as it is, or `asFolder`, all the files as a zip. */
function send(name, files, asFolder) {
  const fields = new FormData(form);
  const row = document.createElement("li");
  const progress = document.createElement("progress");
  row.append(name, progress);
  document.getElementById("transfers").append(row);
  unfinished++;
  queue = queue.then(async () => {
    try {
      if (!files.length) throw new Error("It is empty.");
      if (files.reduce((size, file) => size + file.size, 0) > Number(form.dataset.limit)) {
        throw new Error("It is over the size limit. Send it in parts.");
      }
      const entries = files.map((file) => [file.webkitRelativePath || file.name, file]);
      fields.set("file", asFolder ? await zip(entries) : files[0], asFolder ? `${name}.zip` : name);
      await post(fields, (share) => (progress.value = share));
      await refresh();
      row.remove();
    } catch (error) {
      row.className = "notice error";
      row.textContent = `${name} was not uploaded. ${error.message}`;
    } finally {
      unfinished--;
    }
  });
}

form.addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  const files = [...target.files];
  const index = files.length > 1 && files.find((file) => /\.xml$/i.test(file.name));
  if (target.webkitdirectory) {
    send(files[0]?.webkitRelativePath.split("/")[0] ?? "The folder", files, true);
  } else if (index) {
    // An export's XML and images mean nothing apart.
    send(index.name, files, true);
  } else {
    for (const file of files) send(file.name, [file], false);
  }
  target.value = "";
  // An id left in the box would be given to the next patient's files.
  form.elements.patient_id.value = "";
});
form.addEventListener("click", ({ target }) => {
  const picker = target.dataset.opens;
  if (picker && form.reportValidity()) document.getElementById(picker).click();
});
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("beforeunload", (event) => {
  if (unfinished) event.preventDefault();
});
