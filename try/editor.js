// The code editor. Its colours are in page.css.

import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorState } from "@codemirror/state";
import { EditorView, drawSelection, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

export function makeEditor(parent, { onChange, onCheck }) {
  const check = () => (onCheck(), true);
  const extensions = [
    keymap.of([{ key: "Shift-Enter", run: check }, { key: "Mod-Enter", run: check }]),
    keymap.of([indentWithTab, ...defaultKeymap, ...historyKeymap]),
    [lineNumbers(), history(), drawSelection(), bracketMatching()],
    [python(), indentOnInput(), indentUnit.of("    "), syntaxHighlighting(classHighlighter)],
    EditorView.contentAttributes.of({ "aria-label": "Your code", "aria-describedby": "keys" }),
    EditorView.updateListener.of((update) => update.docChanged && onChange(`${update.state.doc}`)),
  ];
  const view = new EditorView({ parent });
  return {
    /** Shows another text, with a new history for undo. */
    open: (doc) => view.setState(EditorState.create({ doc, extensions })),
    /** An edit, which the reader can undo. */
    replace: (insert) => view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert } }),
  };
}
