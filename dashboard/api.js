// The token is sent in a header and never kept in a cookie, so no other site's request can carry it.
const TOKEN = 'bulkhaul-token';

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);

async function request(method, path) {
  const headers = hasToken() ? { authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  const response = await fetch(`api/v1/${path}`, { method, headers }).catch(() => {
    throw new Error('The service does not answer, so this page may be out of date.');
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error?.message ?? `The service answered ${response.status}.`), { code: error?.code });
}

export const get = async (path) => (await request('GET', path)).json();
export const post = async (path) => (await request('POST', path)).json();

export async function download(path) {
  const response = await request('GET', path);
  const link = document.createElement('a');
  link.download = /filename="(.*)"/.exec(response.headers.get('content-disposition'))[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  URL.revokeObjectURL(link.href);
}
