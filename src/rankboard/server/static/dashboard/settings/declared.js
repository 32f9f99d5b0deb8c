// What the server declares about the settings.

import schemas from "./schemas.js";

/** @import { Schema } from "./schemas.js" */

/** What a new board may be given. */
export const SETTINGS = schemas.NewSettings;

export const DEFAULTS = Object.fromEntries(
  Object.entries(schemas.Settings.properties).map(([name, it]) => [name, it.default]),
);

/** @param {string} name */
export const isChangeable = (name) => name in schemas.SettingsChange.properties;

/**
 * Of the forms that a value may take, the one that is entered: an object, or else the first.
 * @param {Schema} schema @returns {Schema}
 */
export function usualForm(schema) {
  const forms = schema.anyOf ?? [schema];
  const name = forms.find((it) => it.$ref)?.$ref?.replace("#/components/schemas/", "");
  return name ? schemas[name] : forms[0];
}

/** @param {Schema} object @param {string} name @returns {Schema | undefined} */
export function propertyOf(object, name) {
  const found = object.properties?.[name];
  return found && usualForm(found);
}
