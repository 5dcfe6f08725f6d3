// The humanoid skeleton and the bone name patterns, as the Python package defines them.
import { Vector3 } from "../vendor/libraries.js";

const data = await (await fetch("/humanoid.json")).json();

export const SIDES = ["left", "right"];
export const BONES = data.bones;
export const NAMES = data.names;
export const PARENT = Object.fromEntries(BONES.map((bone, index) => [bone, BONES[data.parents[index]]]));
export const TIPS_M = data.tips_m;

export const T_POSE_M = {};
BONES.forEach((bone, index) => {
  T_POSE_M[bone] = new Vector3(...data.offsets_m[index]).add(T_POSE_M[PARENT[bone]] ?? new Vector3());
});
