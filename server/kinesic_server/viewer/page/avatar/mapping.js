// Finds the humanoid's bones by name. It follows kinesic/rig/mapping.py, and a test holds the two together.
import { Vector3 } from "../vendor/libraries.js";
import { NAMES, SIDES } from "./humanoid.js";

const SIDE_WORDS = new Map([
  ["l", "left"],
  ["left", "left"],
  ["r", "right"],
  ["right", "right"],
]);

/** The name in the file: three.js strips the separators from `node.name`. */
export const nameOf = (node) => node.userData.name ?? node.userData.originalName ?? node.name;

export const positionOf = (node) => node.getWorldPosition(new Vector3());

/** The node's ancestors, root first, and then itself. */
export const pathTo = (node) => (node ? [...pathTo(node.parent), node] : []);

/** The node and everything below it, parent first. */
export const subtree = (node) => [node, ...node.children.flatMap(subtree)];

const matches = (pattern, stem) => stem !== undefined && new RegExp(`^(?:${pattern})$`).test(stem);

/** An object from humanoid bones to nodes: those that a VRM file has `declared`, or else those that the names suggest. */
export function mapBones(root, declared) {
  const nodes = declared ?? guess(root);
  const missing = NAMES.required.filter((bone) => !nodes[bone]);
  if (missing.length) throw new Error(`found no bone for ${missing.join(", ")}`);
  return nodes;
}

/** The [side, stem] pairs that a name may stand for: "mixamorig:LeftForeArm" is ["left", "forearm"]. */
function readings(name) {
  const bare = name.replace(new RegExp(NAMES.prefix, "i"), "");
  const words = (bare.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|^_/g) ?? []).map((word) => word.toLowerCase());
  const at = words.findIndex((word) => SIDE_WORDS.has(word));
  if (at >= 0) return [[SIDE_WORDS.get(words[at]), words.toSpliced(at, 1).join("")]];
  const stem = words.join("");
  const joined = [...SIDE_WORDS].filter(([word]) => stem.startsWith(word));
  return [["", stem], ...joined.map(([word, side]) => [side, stem.slice(word.length)])];
}

function guess(root) {
  const all = subtree(root).sort((a, b) => Boolean(b.isBone) - Boolean(a.isBone));
  // A generated Rigify rig repeats every name among its controls.
  const deforming = all.filter((node) => new RegExp(NAMES.deforming).test(nameOf(node)));
  const stems = { "": new Map(), left: new Map(), right: new Map() };
  for (const node of deforming.length ? deforming : all) {
    for (const [side, stem] of readings(nameOf(node))) stems[side].set(node, stem);
  }

  const nodes = {};
  const take = (bone, side, patterns) => {
    for (const pattern of patterns) {
      for (const [node, stem] of stems[side]) {
        if (!nodes[bone] && matches(pattern, stem) && !Object.values(nodes).includes(node)) nodes[bone] = node;
      }
    }
  };
  for (const [bone, patterns] of Object.entries(NAMES.centre)) take(bone, "", patterns);
  for (const side of SIDES) {
    for (const [bone, patterns] of Object.entries(NAMES.sided)) take(side + bone, side, patterns);
  }
  if (nodes.head) return { ...trunk(stems[""], nodes), ...nodes };
  if ([...stems[""].values()].includes(NAMES.rigify.head)) {
    for (const [bone, pattern] of Object.entries(NAMES.rigify)) take(bone, "", [pattern]);
  } else {
    take("hips", "", [NAMES.hips]);
  }
  return nodes;
}

/** Hips, spine and neck come from the chain below the head, since rigs number them in every possible way. */
function trunk(stems, nodes) {
  let chain = pathTo(nodes.head.parent);
  const legs = SIDES.map((side) => nodes[side + "UpperLeg"]).filter(Boolean);
  const hips =
    chain.findLast((node) => matches(NAMES.hips, stems.get(node))) ??
    chain.findLast((node) => legs.length && legs.every((leg) => pathTo(leg).includes(node)));
  if (!hips) return {};
  chain = chain.slice(chain.indexOf(hips) + 1);
  const neck = chain.find((node) => matches(NAMES.neck, stems.get(node)));
  if (neck) chain = chain.slice(0, chain.indexOf(neck));
  if (chain.length > 3) {
    const middle = positionOf(chain[0]).lerp(positionOf(chain.at(-1)), 0.5);
    const fromMiddle = (node) => positionOf(node).distanceTo(middle);
    chain = [chain[0], chain.slice(1, -1).sort((a, b) => fromMiddle(a) - fromMiddle(b))[0], chain.at(-1)];
  }
  const [spine, chest, upperChest] = chain;
  return Object.fromEntries(Object.entries({ hips, spine, chest, upperChest, neck }).filter(([, node]) => node));
}
