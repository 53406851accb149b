import { type FormEvent, type ReactElement, useState } from "react";

import { ask } from "../data/live";
import { queryClient } from "../data/queries";
import { Logo } from "../parts/Controls";
import { sentence } from "../parts/Text";
import { remember } from "../storage";

export function SignIn(): ReactElement {
  const [token, setToken] = useState("");
  const [problem, setProblem] = useState<string>();
  const submit = async (event: FormEvent) => {
    event.preventDefault();
    // A header can hold nothing else, and neither can a token.
    remember("token", token.trim().replace(/[^ -~]/g, "?"));
    try {
      await ask("status");
      await queryClient.resetQueries();
    } catch (error) {
      remember("token", null);
      setProblem(sentence((error as Error).message));
    }
  };
  return (
    <main className="centred">
      <form className="sign-in box" onSubmit={(event) => void submit(event)}>
        <Logo />
        <h1>Sign in to lineage</h1>
        <p className="faint">
          Whoever runs this server has its token. This browser keeps it until you sign out.
        </p>
        <input
          type="password"
          autoFocus
          required
          aria-label="Token"
          placeholder="Token"
          autoComplete="current-password"
          value={token}
          onChange={(event) => setToken(event.target.value)}
        />
        {problem && (
          <p className="problem" role="alert">
            {problem}
          </p>
        )}
        <button className="button primary">Sign in</button>
      </form>
    </main>
  );
}
