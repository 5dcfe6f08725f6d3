// The 3D view: lights, floor, camera and one avatar.
import * as THREE from "./vendor/libraries.js";

/** Camera position and target, in metres. */
export const VIEWS = {
  Close: [
    [0.5, 1.5, 2.9],
    [0, 1.35, 0],
  ],
  Body: [
    [1.0, 1.35, 4.6],
    [0, 0.98, 0],
  ],
  Side: [
    [2.9, 1.48, 0.8],
    [0, 1.35, 0.1],
  ],
};
const FIELD_OF_VIEW_DEG = 28;

export class Stage {
  avatar = null;
  scene = new THREE.Scene();
  camera = new THREE.PerspectiveCamera(FIELD_OF_VIEW_DEG, 1, 0.1, 50);
  #renderer;
  #orbit;

  constructor(canvas) {
    this.#renderer = new THREE.WebGLRenderer({ canvas, antialias: true, alpha: true });
    this.#renderer.toneMapping = THREE.NeutralToneMapping;
    this.#renderer.shadowMap.enabled = true;
    this.scene.add(...lights(), ...floor());
    this.#orbit = new THREE.OrbitControls(this.camera, canvas);
    Object.assign(this.#orbit, { minDistance: 0.5, maxDistance: 8, maxPolarAngle: 1.75 });
    this.setView(VIEWS.Close);
  }

  setView([position, target]) {
    this.camera.position.set(...position);
    this.#orbit.target.set(...target);
    this.#orbit.update();
  }

  setAvatar(avatar) {
    this.avatar?.root.removeFromParent();
    this.avatar?.dispose();
    this.avatar = avatar;
    this.scene.add(avatar.root);
  }

  draw() {
    this.#fitCanvas();
    this.#renderer.render(this.scene, this.camera);
  }

  #fitCanvas() {
    const canvas = this.#renderer.domElement;
    const ratio = Math.min(devicePixelRatio, 2);
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) =>
      Math.max(1, Math.round(size * ratio)),
    );
    if (canvas.width === width && canvas.height === height) return;
    this.#renderer.setSize(width, height, false);
    this.camera.aspect = width / height;
    // In a narrow window the hands must still fit.
    this.camera.zoom = Math.min(1, this.camera.aspect);
    this.camera.updateProjectionMatrix();
  }
}

function lights() {
  const light = (colour, intensity, position) => {
    const made = new THREE.DirectionalLight(colour, intensity);
    made.position.set(...position);
    return made;
  };
  const key = light(0xfff3e4, 2.1, [-1.8, 3.6, 3]);
  key.castShadow = true;
  Object.assign(key.shadow, { normalBias: 0.012, radius: 4, intensity: 0.75 });
  Object.assign(key.shadow.camera, { left: -1.2, right: 1.2, top: 1.9, bottom: -0.5, near: 1, far: 9 });
  key.shadow.mapSize.set(1024, 1024);
  return [
    key,
    light(0xc4d6ff, 0.55, [3, 1, 2]),
    light(0x9cc4ff, 2.2, [2.5, 1.8, -3]),
    light(0xffd2b0, 1.0, [-3, 1.2, -2.5]),
    new THREE.HemisphereLight(0xdfe8ff, 0x6a6068, 1.15),
  ];
}

function floor() {
  const disc = new THREE.CylinderGeometry(0.62, 0.62, 0.03, 64).translate(0, -0.015, 0);
  const plinth = new THREE.Mesh(disc, new THREE.MeshLambertMaterial({ color: 0x555a63 }));
  plinth.receiveShadow = true;
  return [plinth];
}
