// Small helpers for building the page. Strings always become text nodes, never markup.

const NOTICE_MS = 9000;
const MOST_NOTICES = 3;

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const spaced = (name) => name.replaceAll("_", " ");

/** Show a message for a while. `kind` is "error" or "warning". */
export function notify(message, kind = "error") {
  const notices = byId("notices");
  const notice = element("p", { className: kind, onclick: () => notice.remove() }, message);
  notices.append(notice);
  if (notices.children.length > MOST_NOTICES) notices.firstChild.remove();
  setTimeout(() => notice.remove(), NOTICE_MS);
}

/** Wrap an event handler so that its failure is shown to the user. */
export function reporting(action) {
  return async (...parameters) => {
    try {
      await action(...parameters);
    } catch (error) {
      notify(error.message);
    }
  };
}
