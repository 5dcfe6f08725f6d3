// One mannequin on one WebGL canvas, copied to as many screens as there are systems.
import { bytes, data } from "./data.js";
import { byId } from "./dom.js";
import * as THREE from "./libraries.js";
import { Stage } from "./stage.js";

/** Camera position and target, in metres. */
export const VIEWS = {
  Front: [
    [0.3, 1.4, 2.9],
    [0, 1.25, 0],
  ],
  Side: [
    [2.8, 1.4, 0.9],
    [0, 1.25, 0.1],
  ],
};

export class Figure {
  #stage = new Stage(byId("stage"));
  #bones;
  #next = new THREE.Quaternion();

  static async load() {
    return new Figure((await new THREE.GLTFLoader().parseAsync(bytes(data.mannequin).buffer, "")).scene);
  }

  constructor(root) {
    root.traverse((node) => Object.assign(node, { castShadow: true, receiveShadow: true, frustumCulled: false }));
    this.#stage.scene.add(root);
    this.#bones = data.bones.map((name) => root.getObjectByName(name));
  }

  draw(screen, motion, timeS, view) {
    const last = motion.wrist_speed.length - 1;
    const at = Math.min(timeS * data.fps, last);
    const read = (frame, bone, into) => {
      const start = 3 * (frame * this.#bones.length + bone);
      const [x, y, z] = Array.from(motion.rotations.subarray(start, start + 3), (value) => value / 32767);
      return into.set(x, y, z, Math.sqrt(Math.max(1 - x * x - y * y - z * z, 0)));
    };
    this.#bones.forEach((node, bone) =>
      read(Math.floor(at), bone, node.quaternion).slerp(read(Math.ceil(at), bone, this.#next), at % 1),
    );
    this.#stage.setView(view);
    this.#stage.draw();
    const source = byId("stage");
    Object.assign(screen, { width: source.width, height: source.height }).getContext("2d").drawImage(source, 0, 0);
  }
}
