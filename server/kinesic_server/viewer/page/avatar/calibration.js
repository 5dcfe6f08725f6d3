// How a rig's rest pose differs from the T-pose. It follows kinesic/rig/calibration.py, and a test holds the two together.
import { Quaternion, Vector3 } from "../vendor/libraries.js";
import { BONES, PARENT, SIDES, T_POSE_M, TIPS_M } from "./humanoid.js";
import { positionOf, subtree } from "./mapping.js";

const RIGHT_TO_LEFT = new Vector3(1, 0, 0);
const UP = new Vector3(0, 1, 0);
const FORWARD = new Vector3(0, 0, 1);
const FINGERS = ["Index", "Middle", "Ring", "Little"];
const FINGER_CHAINS = [
  ["ThumbMetacarpal", "ThumbProximal", "ThumbDistal"],
  ...FINGERS.map((finger) => [finger + "Proximal", finger + "Intermediate", finger + "Distal"]),
];

const unit = (vector) => vector.clone().normalize();
const between = (source, target) => new Quaternion().setFromUnitVectors(unit(source), unit(target));
const tSpan = (start, end) => T_POSE_M[end].clone().sub(T_POSE_M[start]);

/** The rotation that turns `source` onto `target`, rolled so that the hints come as close as they can. */
function betweenFrames(source, sourceHint, target, targetHint) {
  const swing = between(source, target);
  const axis = unit(target);
  const a = sourceHint.clone().applyQuaternion(swing).projectOnPlane(axis);
  const b = targetHint.clone().projectOnPlane(axis);
  return new Quaternion().setFromAxisAngle(axis, Math.atan2(a.clone().cross(b).dot(axis), a.dot(b))).multiply(swing);
}

function snapToAxis(direction, withinDeg) {
  const limit = Math.cos((withinDeg * Math.PI) / 180);
  const snapped = new Vector3(
    ...unit(direction)
      .toArray()
      .map((v) => (Math.abs(v) >= limit ? Math.sign(v) : 0)),
  );
  return snapped.lengthSq() ? snapped : unit(direction);
}

/** The rotation that stands the rig up, facing +Z. */
export function facing(nodes) {
  const up = positionOf(nodes.head).sub(positionOf(nodes.hips));
  const across = positionOf(nodes.leftUpperArm).sub(positionOf(nodes.rightUpperArm));
  if (!(up.clone().cross(across).length() > 0)) throw new Error("its head and arms lie on one line or at one point");
  return betweenFrames(snapToAxis(up, 25), snapToAxis(across, 8), UP, RIGHT_TO_LEFT);
}

/** World rotations, by bone, that turn a standing rig into the T-pose. Trunk, clavicles and legs keep their shape. */
export function toTPose(nodes) {
  const turns = Object.fromEntries(BONES.map((bone) => [bone, new Quaternion()]));
  const span = (start, end) => positionOf(nodes[end]).sub(positionOf(nodes[start]));
  const tiny = 1e-3 * span("hips", "head").length();

  /** Follow the parent, then swing the least that points the bone the right way. */
  const aim = (bone, end) => {
    turns[bone].copy(turns[PARENT[bone]]);
    if (!nodes[bone]) return;
    const target = end ? tSpan(bone, end) : new Vector3(...TIPS_M[bone]);
    if (bone.endsWith("Hand")) target.multiply(RIGHT_TO_LEFT);
    const reach = (node) => positionOf(node).sub(positionOf(nodes[bone])).applyQuaternion(turns[bone]);
    // What hangs from a last bone may be its tip, or a prop or a mesh that lies anywhere.
    const reaches = nodes[end]
      ? [reach(nodes[end])]
      : subtree(nodes[bone])
          .map(reach)
          .filter((way) => unit(way).dot(unit(target)) > 0.6);
    const [direction] = reaches.sort((a, b) => b.length() - a.length());
    if (direction?.length() > tiny) turns[bone].premultiply(between(direction, target));
  };

  for (const side of SIDES) {
    const [upper, lower, hand] = [side + "UpperArm", side + "LowerArm", side + "Hand"];
    aim(upper, lower);
    // A bent elbow shows how the upper arm is rolled. A slight bend counts only if it is roughly forward.
    const forearm = unit(span(lower, hand)).applyQuaternion(turns[upper]);
    const bend = Math.hypot(forearm.y, forearm.z);
    if (bend > 0.5 || (bend > 0.2 && forearm.z > 0.7 * bend)) {
      turns[upper] = betweenFrames(span(upper, lower), span(lower, hand), tSpan(upper, lower), FORWARD);
    }
    aim(lower, hand);
    const knuckles = FINGERS.map((finger) => side + finger + "Proximal").filter((knuckle) => nodes[knuckle]);
    if (knuckles.length > 1) {
      const along = (measure) => knuckles.reduce((sum, knuckle) => sum.add(measure(hand, knuckle)), new Vector3());
      turns[hand] = betweenFrames(along(span), span(knuckles.at(-1), knuckles[0]), along(tSpan), FORWARD);
    } else {
      aim(hand, side + "MiddleProximal");
    }
    for (const chain of FINGER_CHAINS) {
      chain.forEach((bone, at) => aim(side + bone, chain[at + 1] && side + chain[at + 1]));
    }
  }
  return turns;
}
