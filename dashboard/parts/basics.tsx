import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { capitalized } from '../format.js';

interface Labelled {
  label: string;
  children?: ComponentChildren;
}

export const Badge = ({ status, children }: { status: string; children?: ComponentChildren }) => (
  <span class={`badge ${status}`}>{children ?? capitalized(status)}</span>
);

export const Fact = ({ label, note, children }: Labelled & { note?: string | undefined }) => (
  <div class="fact">
    <small>{label}</small>
    <b>{children}</b>
    {note && <small>{note}</small>}
  </div>
);

/** A table too wide for the screen scrolls by itself. A heading that starts with # is that of a column of numbers. */
export const Sheet = ({ label, headings, children }: Labelled & { headings: ComponentChildren[] }) => (
  // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys scroll only what has the focus.
  <section class="scroll" aria-label={label} tabIndex={0}>
    <table>
      <thead>
        <tr>
          {headings.map((heading) =>
            typeof heading !== 'string' ? (
              heading
            ) : (
              <th class={heading.startsWith('#') ? 'number' : undefined}>{heading.replace(/^#/, '')}</th>
            ),
          )}
        </tr>
      </thead>
      {children}
    </table>
  </section>
);

export const Search = ({ label, value, onChange }: Labelled & { value: string; onChange(text: string): void }) => (
  <input
    type="search"
    aria-label={label}
    placeholder={label}
    value={value}
    onInput={({ currentTarget }) => onChange(currentTarget.value)}
  />
);

export const matches = (search: string, ...texts: (string | undefined)[]) =>
  texts.some((text) => text?.toLowerCase().includes(search.trim().toLowerCase()));

export function Dialog({ label, onClose, children }: Labelled & { onClose(): void }) {
  const [dialog, id] = [useRef<HTMLDialogElement>(null), useId()];
  useLayoutEffect(() => {
    const opened = dialog.current;
    opened?.showModal();
    // Closing gives the focus back to the button that opened it.
    return () => opened?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{label}</h2>
      {children}
    </dialog>
  );
}
