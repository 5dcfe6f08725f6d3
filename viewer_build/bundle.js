// Writes the viewer's libraries and their licence notices into the folder given as the argument.
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";

const output = process.argv[2];

// three.js carries a copy of fflate without its licence text, so the package itself takes the copy's place.
const ownFflate = {
  name: "own-fflate",
  setup: (bundler) =>
    bundler.onResolve({ filter: /fflate\.module\.js$/ }, () => ({
      path: resolve("node_modules/fflate/esm/browser.js"),
    })),
};

await build({
  entryPoints: ["libraries.js"],
  outdir: output,
  bundle: true,
  minify: true,
  format: "esm",
  banner: { js: "/* Licences: NOTICES.txt */" },
  plugins: [ownFflate],
});

for (const file of ["draco_wasm_wrapper.js", "draco_decoder.wasm"]) {
  copyFileSync(join("node_modules/three/examples/jsm/libs/draco/gltf", file), join(output, file));
}

const notices = Object.entries(JSON.parse(readFileSync("package.json")).dependencies).map(([name, version]) => {
  const folder = join("node_modules", name);
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  return `${name} ${version}\n\n${readFileSync(join(folder, licence), "utf8")}`;
});
notices.push(
  "Draco (draco_*), as distributed with three.js\n\nCopyright The Draco Authors. " +
    "Under the Apache License 2.0, whose text is Kinesic's LICENSE file.\n",
);
writeFileSync(join(output, "NOTICES.txt"), notices.join(`\n${"-".repeat(80)}\n\n`));
