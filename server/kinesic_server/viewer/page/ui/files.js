// Files that are dropped on the page or picked: avatars go on the stage, and anything else is taken for speech.
import { isAvatarFile, loadAvatar } from "../avatar/load.js";
import { byId, notify, reporting } from "./dom.js";

export async function mountFiles(stage, composer) {
  let latest;
  const wear = async (name, source) => {
    const turn = (latest = Symbol());
    const { avatar, lacksTextures } = await loadAvatar(name, await source.arrayBuffer()).catch((error) => {
      throw new Error(`Cannot use ${name}: ${error.message.replace(/^THREE\.\w+: /, "")}`);
    });
    if (turn !== latest) return;
    stage.setAvatar(avatar);
    byId("avatar-name").textContent = `${name}, ${Object.keys(avatar.nodes).length} bones`;
    if (lacksTextures) notify(`${name} does not contain its textures, so it is shown without them.`, "warning");
  };
  const wearMannequin = async () => wear("Mannequin", await fetch("/mannequin.glb"));
  const open = reporting((file) => (isAvatarFile(file.name) ? wear(file.name, file) : composer.sayFile(file)));

  for (const kind of ["audio", "avatar"]) {
    const picker = byId(`${kind}-file`);
    byId(`open-${kind}`).onclick = () => picker.click();
    picker.onchange = () => {
      for (const file of picker.files) open(file);
      picker.value = "";
    };
  }
  byId("mannequin").onclick = reporting(wearMannequin);

  const showTarget = (on) => (byId("drop-target").hidden = !on);
  window.ondragleave = (event) => event.relatedTarget || showTarget(false);
  window.ondragover = window.ondrop = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    showTarget(event.type === "dragover");
    if (event.type === "drop") for (const file of event.dataTransfer.files) open(file);
  };
  await wearMannequin();
}
