/** Line icons, and the button that is only an icon. */
const paths = {
  plus: "M12 5v14M5 12h14",
  attach: "M18 11l-6.5 6.5a4 4 0 0 1-5.7-5.7l7-7a2.7 2.7 0 0 1 3.8 3.8l-7 7a1.3 1.3 0 0 1-1.9-1.9L14 7.5",
  menu: "M4 7h16M4 12h16M4 17h16",
  close: "M6 6l12 12M18 6L6 18",
  up: "M12 19V5M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
  stop: "M7 7h10v10H7z",
  panel: "M4 5h16v14H4zM15 5v14",
  more: "M5 11.5v1M12 11.5v1M19 11.5v1",
  edit: "M5 19l1-4L16 5l3 3L9 18z",
  file: "M7 4h7l4 4v12H7zM14 4v4h4",
  undo: "M9 5L5 9l4 4M5 9h9a5 5 0 0 1 0 10h-3",
  again: "M19 5v4h-4M19 9a7.5 7.5 0 1 0 .3 5",
  copy: "M9 9h10v10H9zM5 15V5h10",
  bell: "M5 17h14l-2-3v-4a5 5 0 0 0-10 0v4zM10 20h4",
  theme: "M19 14a7.5 7.5 0 1 1-9-9 6.5 6.5 0 0 0 9 9z",
}
type Name = keyof typeof paths

export const Icon = ({ name }: { name: Name }) => (
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d={paths[name]} />
  </svg>
)

export const IconButton = (props: { icon: Name; label: string; class?: string; onClick: () => void }) => (
  <button
    type="button"
    class={`quiet square ${props.class ?? ""}`}
    aria-label={props.label}
    title={props.label}
    onClick={props.onClick}
  >
    <Icon name={props.icon} />
  </button>
)
