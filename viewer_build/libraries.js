// Everything that the viewer takes from other projects, bundled as one module.
export * from "three";
export { OrbitControls } from "three/addons/controls/OrbitControls.js";
export { DRACOLoader } from "three/addons/loaders/DRACOLoader.js";
export { FBXLoader } from "three/addons/loaders/FBXLoader.js";
export { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
export { MeshoptDecoder } from "meshoptimizer/decoder";
export { decode, encode } from "@msgpack/msgpack";
