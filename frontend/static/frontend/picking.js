// Turns what was picked or dropped into uploads, keeping each scan's files together.
// An upload is { name, entries, zipped }, and an entry is [path, file].

const REFERS_TO_OTHERS = /\.(xml|mhd)$/i;

const alone = (file) => ({ name: file.name, entries: [[file.name, file]], zipped: false });
const together = (name, files) => ({
  name,
  entries: files.map((file) => [file.name, file]),
  zipped: true,
});

async function isDicom(file) {
  const head = new Uint8Array(await file.slice(0, 132).arrayBuffer().catch(() => []));
  const lacksPreamble = [2, 8].includes(head[0]) && head[1] === 0 && head[3] === 0;
  const isMarked = String.fromCharCode(...head.slice(128)) === "DICM";
  return isMarked || lacksPreamble || /\.dcm$/i.test(file.name);
}

export async function ofFiles(files) {
  const index = files.length > 1 && files.find((file) => REFERS_TO_OTHERS.test(file.name));
  if (index) return [together(index.name, files)];
  const marks = await Promise.all(files.map(isDicom));
  const dicoms = files.filter((_, at) => marks[at]);
  if (dicoms.length < 2) return files.map(alone);
  const others = files.filter((_, at) => !marks[at]);
  return [together(`${dicoms.length} DICOM files`, dicoms), ...others.map(alone)];
}

export function ofFolder(files) {
  const name = files[0]?.webkitRelativePath.split("/")[0] ?? "The folder";
  return [{ name, entries: files.map((file) => [file.webkitRelativePath, file]), zipped: true }];
}

async function listed(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise(entry.file.bind(entry))]];
  const reader = entry.createReader();
  const found = [];
  // Each call gives only some of a folder's entries.
  while (true) {
    const some = await new Promise(reader.readEntries.bind(reader));
    if (!some.length) return found.flat(2);
    found.push(await Promise.all(some.map(listed)));
  }
}

export async function ofDrop(transfer) {
  // The items are gone after the first await.
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const dropped = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const files = dropped.filter(([entry]) => !entry?.isDirectory).map(([, file]) => file);
  const folders = dropped
    .filter(([entry]) => entry?.isDirectory)
    .map(async ([entry]) => ({ name: entry.name, entries: await listed(entry), zipped: true }));
  return [...(await Promise.all(folders)), ...(await ofFiles(files))];
}

/** A manifest is checked against all the files at once. Loose images stay separate scans. */
export function asOne(uploads) {
  if (uploads.length < 2) return uploads;
  const entries = uploads.flatMap(({ entries, zipped }) =>
    zipped ? entries : entries.map(([path, file]) => [`${path}/${path}`, file]),
  );
  return [{ name: `${uploads[0].name} and ${uploads.length - 1} more`, entries, zipped: true }];
}
