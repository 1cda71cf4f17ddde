// The token lives as long as the browser's tab, and travels only in a header.

const KEY = "netwright-token";

export const signedIn = () => sessionStorage.getItem(KEY) !== null;
export const signIn = (token) => sessionStorage.setItem(KEY, token);
export const signOut = () => sessionStorage.removeItem(KEY);

export async function request(path, query = {}, options = {}) {
  const pairs = Object.entries(query).flatMap(([key, value]) => [value].flat().map((each) => [key, each]));
  const given = new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== ""));
  const headers = {
    Authorization: `Bearer ${sessionStorage.getItem(KEY)}`,
    "Content-Type": "application/json",
  };
  const url = `api/${path.map(encodeURIComponent).join("/")}?${given}`;
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: { message: `Status ${response.status}` } }));
  throw Object.assign(new Error(error.message), { code: error.code, help: error.help });
}

export const get = async (path, query) => (await request(path, query)).json();

export const post = async (path, body = {}) =>
  (await request(path, {}, { method: "POST", body: JSON.stringify(body) })).json();
