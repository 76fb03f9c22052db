import { signIn, token } from '../token.js';

function submit(event: SubmitEvent): void {
  event.preventDefault();
  signIn(String(new FormData(event.target as HTMLFormElement).get('token')).trim());
}

export function SignIn() {
  return (
    <main>
      <div id="notice" role="alert">
        {token() && <p>That token was refused.</p>}
      </div>
      <form class="card narrow" onSubmit={submit}>
        <h1>Sign in</h1>
        <label>
          Token
          <input name="token" type="password" required pattern=" *[!-~]+ *" autocomplete="current-password" />
        </label>
        <button type="submit" class="primary">
          Sign in
        </button>
        <small>
          Open the link that bulkhaul serve printed, or give BULKHAUL_TOKEN or the file "token" of the state folder.
        </small>
      </form>
    </main>
  );
}
