// A loaded model that takes humanoid poses, whatever its axes, unit and rest pose.
import { Box3, Group, Quaternion } from "../vendor/libraries.js";
import { facing, toTPose } from "./calibration.js";
import { BONES, PARENT } from "./humanoid.js";
import { mapBones, pathTo, positionOf } from "./mapping.js";

const HEIGHT_M = 1.755;
const FACE_BONES = ["leftEye", "rightEye", "jaw"];

export class Avatar {
  root = new Group();
  /** From humanoid bones to the model's nodes. */
  nodes;
  #driven;
  #turns = Object.fromEntries(BONES.map((bone) => [bone, new Quaternion()]));

  constructor(model, declaredBones) {
    this.nodes = mapBones(model, declaredBones);
    this.root.add(model);
    this.#standOnFloor();
    const bones = BONES.filter((bone) => this.nodes[bone] && !FACE_BONES.includes(bone));
    this.#adoptStrays(bones);
    const turns = toTPose(this.nodes);
    this.#driven = bones.map((bone) => {
      const node = this.nodes[bone];
      return { bone, node, inTPose: turns[bone].multiply(node.getWorldQuaternion(new Quaternion())) };
    });
  }

  /** Take on a pose: an object from bones to local rotations, in which a missing bone is at rest. */
  setPose(pose) {
    for (const bone of BONES) {
      const turn = PARENT[bone] ? this.#turns[bone].copy(this.#turns[PARENT[bone]]) : this.#turns[bone].identity();
      if (pose[bone]) turn.multiply(pose[bone]);
    }
    for (const { bone, node, inTPose } of this.#driven) {
      node.parent
        .getWorldQuaternion(node.quaternion)
        .invert()
        .multiply(this.#turns[bone])
        .multiply(inTPose)
        .normalize();
    }
  }

  dispose() {
    this.root.traverse((node) => {
      node.geometry?.dispose();
      node.skeleton?.dispose();
      for (const material of [node.material ?? []].flat()) {
        for (const value of Object.values(material)) if (value?.isTexture) value.dispose();
        material.dispose();
      }
    });
  }

  /** Every avatar gets the same height, so that one camera frames them all. */
  #standOnFloor() {
    this.root.quaternion.copy(facing(this.nodes));
    this.root.updateMatrixWorld(true);
    const box = new Box3();
    this.root.traverse((node) => node.isSkinnedMesh && box.expandByObject(node, true));
    if (box.isEmpty()) box.expandByObject(this.root, true);
    if (box.isEmpty()) throw new Error("it has a skeleton but no mesh");
    const scale = HEIGHT_M / (box.max.y - box.min.y);
    this.root.position.copy(positionOf(this.nodes.hips).setY(box.min.y).multiplyScalar(-scale));
    this.root.scale.setScalar(scale);
    this.root.updateMatrixWorld(true);
  }

  /** Biped hangs thighs from the spine and clavicles from the neck, and Rigify hangs limbs from control bones. */
  #adoptStrays(bones) {
    const driven = new Set(bones.map((bone) => this.nodes[bone]));
    for (const bone of bones) {
      let parent = PARENT[bone];
      while (parent && !this.nodes[parent]) parent = PARENT[parent];
      const [node, leader] = [this.nodes[bone], this.nodes[parent]];
      if (!leader || pathTo(node.parent).findLast((above) => driven.has(above)) === leader) continue;
      if (pathTo(leader).includes(node)) throw new Error(`its ${parent} hangs from its ${bone}`);
      leader.attach(node);
    }
  }
}
