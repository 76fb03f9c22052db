import { Component, type ComponentChildren } from 'preact';

interface Attention {
  focused: Element | null;
  /** Takes the focus if that element is gone, as Resume is once it has been pressed. */
  heir: Element | null | undefined;
  selected: [Node, number, Node, number] | undefined;
}

function selection(): Attention['selected'] {
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0, isCollapsed } = getSelection() ?? {};
  return anchorNode && focusNode && !isCollapsed ? [anchorNode, anchorOffset, focusNode, focusOffset] : undefined;
}

/** A browser takes the focus and the selection from a row that is moved, as in a new sort. This gives them back. */
export class Steady extends Component<{ children: ComponentChildren }> {
  override getSnapshotBeforeUpdate(): Attention {
    const focused = document.activeElement;
    return { focused, heir: focused?.closest('li')?.querySelector('a'), selected: selection() };
  }

  override componentDidUpdate(_props: unknown, _state: unknown, { focused, heir, selected }: Attention): void {
    const owner = focused?.isConnected ? focused : heir;
    if (owner instanceof HTMLElement && document.activeElement === document.body) owner.focus({ preventScroll: true });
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
