// The bar that makes lines: typed text, an audio file, the microphone and the sample.
import { byId, reporting } from "./dom.js";

const LARGEST_FILE_MB = 64;

export class Composer {
  #character;
  #audio;
  #fileLine;

  constructor(connection, character, microphone) {
    this.#character = character;
    byId("composer").onsubmit = reporting((event) => {
      event.preventDefault();
      const text = byId("text").value;
      character.say(this.#audio && !text.trim() ? null : text, this.#audio);
    });
    byId("stop").onclick = () => character.send("interrupt");
    byId("sample").onclick = reporting(() => this.saySample());
    byId("attached").onclick = () => this.#attach();
    // A file that the daemon cannot read would spoil every line typed after it.
    connection.on("ended", ({ line, reason }) => line === this.#fileLine && reason === "failed" && this.#attach());
    this.#attach();
    mountMicrophone(connection, microphone);
  }

  async saySample() {
    const [text, audio] = await Promise.all([fetch("/sample/line.txt"), fetch("/sample/line.ogg")]);
    this.#character.say((await text.text()).trim(), new Uint8Array(await audio.arrayBuffer()));
  }

  /** Play a file at once, and keep it so that it can be said again with its words. */
  async sayFile(file) {
    if (!file.size) throw new Error(`${file.name} is empty.`);
    if (file.size > LARGEST_FILE_MB * 2 ** 20) throw new Error(`${file.name} is over ${LARGEST_FILE_MB} MB.`);
    this.#attach(file.name, new Uint8Array(await file.arrayBuffer()));
    this.#fileLine = this.#character.say(null, this.#audio);
  }

  #attach(name, audio) {
    this.#audio = audio;
    Object.assign(byId("attached"), { hidden: !audio, textContent: name ?? "" });
    const text = byId("text");
    text.placeholder = audio ? text.dataset.withAudio : text.dataset.alone;
  }
}

function mountMicrophone(connection, microphone) {
  const buttons = [byId("microphone"), byId("listen")];
  const showOn = (on) => buttons.forEach((button) => (button.ariaPressed = button === on));
  const stop = () => {
    microphone.stop();
    showOn(null);
  };
  for (const button of buttons) {
    button.onclick = reporting(async () => {
      const wasOn = button.ariaPressed === "true";
      stop();
      if (wasOn) return;
      await microphone.start(button.id === "listen", stop);
      showOn(button);
    });
  }
  connection.on("ended", ({ line }) => line === microphone.line && stop());
  connection.on("lost", stop);
}
