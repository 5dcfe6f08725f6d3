// Reads a GLB, VRM or FBX file into an avatar.
import {
  DRACOLoader,
  FBXLoader,
  GLTFLoader,
  LoadingManager,
  MeshoptDecoder,
  MeshStandardMaterial,
} from "../vendor/libraries.js";
import { Avatar } from "./avatar.js";

const EMPTY_IMAGE = "data:,";
const CLAY = 0xcfc8bd;
const VRM0_THUMB = { Proximal: "Metacarpal", Intermediate: "Proximal", Distal: "Distal" };
const draco = new DRACOLoader().setDecoderPath("/vendor/");

export const isAvatarFile = (name) => /\.(glb|gltf|vrm|fbx)$/i.test(name);

/** Resolves to the avatar, and to whether the file names textures that it does not contain. */
export async function loadAvatar(name, bytes) {
  let lacksTextures = false;
  const manager = new LoadingManager().setURLModifier((url) => (/^(blob|data):/.test(url) ? url : EMPTY_IMAGE));
  manager.onError = () => (lacksTextures = true);
  const { model, declaredBones } = await (/\.fbx$/i.test(name) ? readFbx : readGlb)(bytes, manager);
  model.traverse((node) => {
    if (node.isLight) node.intensity = 0;
    // A skinned mesh's bounds are those of its rest pose, which a raised arm leaves.
    if (node.isMesh) Object.assign(node, { castShadow: true, receiveShadow: true, frustumCulled: false });
  });
  return { avatar: new Avatar(model, declaredBones), lacksTextures };
}

async function readGlb(bytes, manager) {
  const header = new DataView(bytes);
  if (bytes.byteLength < 12 || new TextDecoder().decode(bytes.slice(0, 4)) !== "glTF") {
    throw new Error("it is not a binary glTF file; export it as .glb");
  }
  if (header.getUint32(8, true) > bytes.byteLength) throw new Error("the file is cut short");
  const gltf = await new GLTFLoader(manager)
    .setMeshoptDecoder(MeshoptDecoder)
    .setDRACOLoader(draco)
    .parseAsync(bytes, "");
  const indices = vrmBones(gltf.parser.json.extensions ?? {});
  const nodes = await gltf.parser.getDependencies("node");
  const declaredBones = indices && Object.fromEntries(indices.map(([bone, index]) => [bone, nodes[index]]));
  return { model: gltf.scene, declaredBones };
}

/** [bone, node index] pairs, or undefined for a file that is no VRM. */
function vrmBones({ VRMC_vrm: vrm1, VRM: vrm0 }) {
  const pairs = vrm1
    ? Object.entries(vrm1.humanoid.humanBones).map(([bone, { node }]) => [bone, node])
    : vrm0?.humanoid.humanBones.map(({ bone, node }) => [bone, node]);
  // VRM 0 and the betas of 1.0 name the thumb's joints one further out.
  const oldThumbs = !vrm1 || pairs.some(([bone]) => bone.endsWith("ThumbIntermediate"));
  const renamed = (bone) => bone.replace(/Thumb(\w+)/, (_, joint) => "Thumb" + (VRM0_THUMB[joint] ?? joint));
  return oldThumbs ? pairs?.map(([bone, node]) => [renamed(bone), node]) : pairs;
}

async function readFbx(bytes, manager) {
  // The loader returns before its textures have loaded or failed.
  const texturesSettled = new Promise((resolve) => (manager.onLoad = resolve));
  manager.itemStart("model");
  const model = new FBXLoader(manager).parse(bytes, "");
  manager.itemEnd("model");
  await texturesSettled;
  model.traverse((node) => {
    if (node.isMesh) node.material = Array.isArray(node.material) ? node.material.map(usable) : usable(node.material);
  });
  return { model };
}

/** Without its textures a material would be black or invisible, so clay stands in. */
function usable(material) {
  const lost = Object.keys(material).filter((key) => material[key]?.isTexture && !material[key].image);
  // What a lost mask would have cut out, such as hair cards and eyelashes, is better left out whole.
  if (lost.includes("alphaMap")) material.visible = false;
  else if (lost.includes("map")) return new MeshStandardMaterial({ color: CLAY, roughness: 0.7 });
  for (const key of lost) material[key] = null;
  return material;
}
