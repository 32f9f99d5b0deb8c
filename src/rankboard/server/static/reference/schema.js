// JSON Schema, as people read it.

import { h } from "../shared/dom.js";

/** Text in which `backticks` mark code. */
export function prose(text = "") {
  return text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/** A type in a line, with each named shape as a link. */
export function typeOf(schema = {}) {
  if (schema.$ref) {
    const name = schema.$ref.split("/").pop();
    return [h("a", { href: `#${name}` }, name)];
  }
  if (schema.allOf) return typeOf(schema.allOf[0]); // the rest only narrow it
  if (schema.anyOf) return either(schema.anyOf.map(typeOf));
  if (schema.enum) return either(schema.enum.map((value) => [JSON.stringify(value)]));
  if (schema.items) return ["[", ...typeOf(schema.items), ", …]"];
  if (schema.additionalProperties) return ["{name: ", ...typeOf(schema.additionalProperties), "}"];
  return [schema.format ?? schema.type ?? "any"];
}

function either(types) {
  return types.flatMap((type, index) => (index ? [" | ", ...type] : type));
}

/** Rows of `{name, required, type, note}`. */
export function fieldList(fields) {
  const row = ({ name, required, type, note = [] }) =>
    h("div", {},
      h("dt", {}, h("code", {}, name), required && h("small", {}, "required")),
      h("dd", {}, type && h("code", { class: "type" }, type), h("span", {}, note)),
    );
  return h("dl", { class: "fields" }, fields.map(row));
}

export function shape(name, schema) {
  const fields = Object.entries(schema.properties ?? {}).map(([field, property]) => ({
    name: field,
    required: schema.required?.includes(field),
    type: typeOf(property),
    note: property.default == null ? [] : prose(`Default: \`${JSON.stringify(property.default)}\``),
  }));
  return h("article", { id: name, class: "card" },
    h("h3", {}, name),
    schema.description && h("p", {}, prose(schema.description)),
    fieldList(fields),
  );
}
