// A button for each named gesture, which plays it or, in ban mode, bans it.
import { byId, element, spaced } from "./dom.js";

export function mountGestures(connection, character) {
  const [list, banning] = [byId("gestures"), byId("banning")];
  let banned = [];

  const press = (name) => {
    if (!banning.checked) return character.send("gesture", { name });
    banned = banned.includes(name) ? banned.filter((other) => other !== name) : [...banned, name];
    character.direct({ banned });
  };
  connection.on("welcome", ({ gestures }) => {
    const button = (name) =>
      element("button", { value: name, title: `[${name}]`, onclick: () => press(name) }, spaced(name));
    list.replaceChildren(...gestures.map(button));
  });
  connection.on("character", ({ direction }) => {
    banned = direction.banned;
    for (const button of list.children) button.classList.toggle("banned", banned.includes(button.value));
  });
}
