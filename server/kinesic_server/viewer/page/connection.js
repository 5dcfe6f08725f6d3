// The WebSocket to the daemon, which reconnects until it is refused.
import { decode, encode } from "./vendor/libraries.js";

const PROTOCOL_VERSION = 1;
const RETRY_MS = { first: 250, longest: 3000 };

/** Announces each item from the daemon under its type, and "lost" with the refusal's item if there was one. */
export class Connection {
  welcomed = false;
  #url;
  #socket;
  #handlers = new Map();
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
    socket.onopen = () => socket.send(encode([{ type: "hello", version: PROTOCOL_VERSION, token }]));
    socket.onmessage = ({ data }) => {
      for (const item of decode(data)) {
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
