// The server makes schemas.js from its OpenAPI document: see server/pages.py.

export interface Schema {
  $ref?: string;
  anyOf?: Schema[];
  type?: string;
  format?: string;
  enum?: string[];
  minimum?: number;
  exclusiveMinimum?: number;
  maximum?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  description?: string;
  default?: unknown;
}

/** The schemas of a board's settings, and those that they refer to, by name. */
declare const schemas: Record<string, Schema & { properties: Record<string, Schema> }>;
export default schemas;
