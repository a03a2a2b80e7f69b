// The calls to the server.

import { call } from "../../assets/api.js";

export const get = async (what, query = {}) => (await call("GET", `api/${what}`, query)).json();

export const post = async (what, body = {}, signal = undefined) => (await call("POST", `api/${what}`, {}, signal, JSON.stringify(body))).json();
