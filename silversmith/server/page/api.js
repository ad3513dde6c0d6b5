// Calls to the server's API. Its token is kept for the life of the browser's tab, so that a reload needs none.

export class Locked extends Error {}

let token = "", storage = null;
try {
  token = (storage = sessionStorage).getItem("token") ?? "";
} catch {
  // The browser blocks storage, so the page asks for the token after each reload.
}

export function setToken(given) {
  token = given;
  storage?.setItem("token", given);
}

// A JavaScript number would round a long id, so such an integer is kept as its digits.
function withExactIntegers(key, value, { source } = {}) {
  return typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? source : value;
}

export async function call(route, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(`v1/${route}`, { headers, ...options }).catch(() => {
    throw new Error("The server does not answer. Check that it is still running.");
  });
  if (response.status === 401) throw new Locked(token ? "That is not the server's token." : "");
  if (!response.headers.get("content-type")?.includes("json"))
    throw new Error(`The server, or a proxy before it, failed with status ${response.status}. Its log has the cause.`);
  const reply = JSON.parse(await response.text(), withExactIntegers);
  if (!response.ok) throw new Error(reply.detail);
  return reply;
}
