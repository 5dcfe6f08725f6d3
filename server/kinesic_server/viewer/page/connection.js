// The WebSocket to the daemon, which reconnects until it is refused.
import { decode, encode } from "./vendor/libraries.js";

const PROTOCOL_VERSION = 1;
const RETRY_MS = { first: 250, longest: 4000 };

export const randomName = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

/** A message's items. Throws if it is malformed. */
export function decodeMessage(data) {
  const items = decode(data, { maxArrayLength: data.byteLength });
  if (!Array.isArray(items) || items.some((item) => typeof item?.type !== "string")) {
    throw new Error("A message must be an array of maps, each with a type.");
  }
  return items;
}

/** Announces each item from the daemon under its type, and "lost" with the refusal's item if there was one. */
export class Connection {
  welcomed = false;
  #url;
  #socket;
  #handlers = new Map();
  #client = randomName();
  #retryMs = RETRY_MS.first;

  constructor(scene) {
    const path = scene.split("/").map(encodeURIComponent).join("/");
    this.#url = `${location.protocol.replace("http", "ws")}//${location.host}/${path}`;
  }

  on(type, handler) {
    this.#handlers.set(type, [...(this.#handlers.get(type) ?? []), handler]);
  }

  open(token) {
    let refusal;
    const socket = (this.#socket = new WebSocket(this.#url));
    socket.binaryType = "arraybuffer";
    const hello = { type: "hello", version: PROTOCOL_VERSION, token, client: this.#client };
    socket.onopen = () => socket.send(encode([hello]));
    socket.onmessage = ({ data }) => {
      for (const item of decodeMessage(data)) {
        if (item.type === "welcome") [this.welcomed, this.#retryMs] = [true, RETRY_MS.first];
        if (item.type === "error" && ["token", "version"].includes(item.code)) refusal = item;
        else this.#announce(item.type, item);
      }
    };
    socket.onclose = () => {
      this.welcomed = false;
      this.#announce("lost", refusal);
      if (refusal) return;
      setTimeout(() => this.open(token), this.#retryMs);
      this.#retryMs = Math.min(2 * this.#retryMs, RETRY_MS.longest);
    };
  }

  send(item) {
    if (this.welcomed) this.#socket.send(encode([item]));
  }

  #announce(type, item) {
    for (const handler of this.#handlers.get(type) ?? []) handler(item);
  }
}
