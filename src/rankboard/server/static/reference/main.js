// The API reference, drawn from the server's own OpenAPI document.

import { server } from "../shared/api.js";
import { byId, h } from "../shared/dom.js";
import { fieldList, prose, shape, typeOf } from "./schema.js";

const GROUPS = ["Boards", "Scores", "Players", "Live views", "Server"];

function groupOf({ method, path }) {
  if (/\/(players|members|bans)\b/.test(path)) return "Players";
  if (!path.startsWith("/leaderboards")) return "Server";
  if (/\/(view|events|live)$/.test(path)) return "Live views";
  if (/\/(leaderboards|settings|close|periods)$/.test(path)) return "Boards";
  return path.endsWith("{board}") && method !== "GET" ? "Boards" : "Scores";
}

const badge = (method) => h("b", { class: `method ${method.toLowerCase()}` }, method);

function bodyOf(content = {}) {
  const json = Object.keys(content).find((media) => media.endsWith("json"));
  return json ? typeOf(content[json].schema) : [Object.keys(content).join(" | ")];
}

function operation({ method, path, operationId, summary, description, ...rest }) {
  const inputs = rest.parameters.map((parameter) => ({
    ...parameter,
    type: parameter.in === "query" ? typeOf(parameter.schema) : [`in ${parameter.in}`],
    note: prose(parameter.description),
  }));
  if (rest.requestBody) {
    const { required, content } = rest.requestBody;
    inputs.push({ name: "body", required, type: bodyOf(content) });
  }
  const replies = Object.entries(rest.responses)
    .filter(([status]) => status !== "default")
    .map(([name, { content, description }]) => ({
      name,
      type: content && bodyOf(content),
      note: prose(description),
    }));
  return h("article", { id: operationId, class: "card" },
    h("h3", {}, badge(method), h("code", {}, path)),
    h("p", { class: "summary" }, prose(`${summary}.`)),
    description.split("\n\n").map((paragraph) => h("p", {}, prose(paragraph))),
    inputs.length > 0 && [h("h4", {}, "Request"), fieldList(inputs)],
    h("h4", {}, "Reply"),
    fieldList(replies),
  );
}

function link({ method, path, operationId }) {
  const short = path.replace(/^\/leaderboards\/(\{board\}\/)?/, "…/");
  return h("li", {}, h("a", { href: `#${operationId}` }, badge(method), h("code", {}, short)));
}

function draw({ info, paths, components }) {
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([verb, rest]) => ({ method: verb.toUpperCase(), path, ...rest })),
  );
  for (const title of GROUPS) {
    const members = routes.filter((route) => groupOf(route) === title);
    byId("contents").append(h("h2", {}, title), h("ul", {}, members.map(link)));
    byId("reference").append(h("h2", {}, title), ...members.map(operation));
  }
  const shapes = Object.keys(components.schemas).sort();
  byId("reference").append(
    h("h2", {}, "Shapes"),
    ...shapes.map((name) => shape(name, components.schemas[name])),
  );
  Object.assign(byId("version"), { textContent: info.version, hidden: false });
  // The browser looked for the fragment before there was anything to find.
  byId(location.hash.slice(1))?.scrollIntoView();
}

server().send("GET", "openapi.json")
  .then((reply) => reply.json())
  .then(draw, (error) => byId("reference").append(h("p", { role: "alert" }, `${error.message}.`)));
