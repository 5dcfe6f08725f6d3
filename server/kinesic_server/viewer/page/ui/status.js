// The connection's state, the daemon's messages, and asking for a token.
import { byId, notify } from "./dom.js";

/** Open the connection, with the token from the address or from earlier in this tab. */
export function connect(connection, characterName) {
  const given = /^#token=(.+)/.exec(location.hash);
  if (given) {
    sessionStorage.setItem("token", decodeURIComponent(given[1]));
    // Out of the address bar, it is out of screenshots and bookmarks too.
    history.replaceState(null, "", location.pathname + location.search);
  }
  const show = (className, textContent) => Object.assign(byId("status"), { className, textContent });
  connection.on("welcome", ({ backend }) => show("online", `${characterName} · ${backend}`));
  connection.on("warning", ({ message }) => notify(message, "warning"));
  connection.on("error", ({ message }) => notify(message));
  connection.on("lost", (refusal) => {
    show("offline", refusal ? "refused" : "reconnecting…");
    if (refusal?.code === "token") {
      byId("token-reason").textContent = refusal.message;
      byId("token-dialog").showModal();
    } else if (refusal) {
      notify(refusal.message);
    }
  });
  byId("token-dialog").onclose = () => {
    sessionStorage.setItem("token", byId("token").value.trim());
    connection.open(sessionStorage.getItem("token"));
  };
  connection.open(sessionStorage.getItem("token"));
}
