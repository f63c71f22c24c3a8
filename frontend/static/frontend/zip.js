// Packs picked files as an uncompressed zip, which refers to them rather than copying them.

const MAX_FILES = 0xffff;
const UTF8_NAMES = 0x800;
const FIRST_DAY_OF_1980 = 0x21;
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

async function crc32(file) {
  let crc = -1;
  const reader = file.stream().getReader();
  while (true) {
    const { value: chunk, done } = await reader.read();
    if (done) return ~crc;
    for (let i = 0; i < chunk.length; i++) crc = CRC_TABLE[(crc ^ chunk[i]) & 0xff] ^ (crc >>> 8);
  }
}

const u16 = (...values) => values.flatMap((value) => [value & 0xff, (value >>> 8) & 0xff]);
const u32 = (...values) => values.flatMap((value) => u16(value, value >>> 16));
const bytes = (...fields) => new Uint8Array(fields.flat());

/** `entries` is a list of [path, file]. */
export async function zip(entries) {
  if (entries.length >= MAX_FILES) throw new Error("There are too many files. Send them in parts.");
  const body = [];
  const directory = [];
  let offset = 0;
  for (const [path, file] of entries) {
    const name = [...new TextEncoder().encode(path)];
    const common = [
      ...u16(20, UTF8_NAMES, 0, 0, FIRST_DAY_OF_1980),
      ...u32(await crc32(file), file.size, file.size),
      ...u16(name.length, 0),
    ];
    const header = bytes(u32(0x04034b50), common, name);
    body.push(header, file);
    directory.push(bytes(u32(0x02014b50), u16(20), common, u16(0, 0, 0), u32(0, offset), name));
    offset += header.length + file.size;
  }
  const count = entries.length;
  const size = new Blob(directory).size;
  const end = bytes(u32(0x06054b50), u16(0, 0, count, count), u32(size, offset), u16(0));
  return new Blob([...body, ...directory, end]);
}
