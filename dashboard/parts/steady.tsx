import { Component, type ComponentChildren } from 'preact';

interface Attention {
  focused: Element | null;
  selected: [Node, number, Node, number] | undefined;
}

function selection(): Attention['selected'] {
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0, isCollapsed } = getSelection() ?? {};
  return anchorNode && focusNode && !isCollapsed ? [anchorNode, anchorOffset, focusNode, focusOffset] : undefined;
}

/** A browser takes the focus and the selection from a row that is moved, as in a new sort. This gives them back. */
export class Steady extends Component<{ children: ComponentChildren }> {
  override getSnapshotBeforeUpdate(): Attention {
    return { focused: document.activeElement, selected: selection() };
  }

  override componentDidUpdate(_props: unknown, _state: unknown, { focused, selected }: Attention): void {
    if (focused instanceof HTMLElement && document.activeElement === document.body)
      focused.focus({ preventScroll: true });
    if (!selected || selected.every((part, at) => part === selection()?.[at])) return;
    const [from, start, to, end] = selected;
    const holds = (node: Node, offset: number) =>
      node.isConnected && offset <= (node.nodeValue ?? node.childNodes).length;
    if (holds(from, start) && holds(to, end)) getSelection()?.setBaseAndExtent(from, start, to, end);
  }

  override render(): ComponentChildren {
    return this.props.children;
  }
}
