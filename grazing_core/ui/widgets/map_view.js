// Reports the bounds of the map beside it whenever the visitor has finished moving that map.
const LOOK_EVERY_MS = 150
const MAP = '[data-testid="stDeckGlJsonChart"]'

// Streamlit passes on no event for this, so the deck is looked up among React's records of its canvas.
function deckOf(canvas) {
  const record = Object.keys(canvas ?? {}).find(name => name.startsWith("__reactFiber"))
  for (let fiber = canvas?.[record]; fiber; fiber = fiber.return)
    for (let hook = fiber.memoizedState; hook; hook = hook.next)
      if (hook.memoizedState?.current?.deck) return hook.memoizedState.current.deck
}

export default function ({ parentElement, setStateValue }) {
  const timer = setInterval(() => {
    const block = parentElement.closest(`[data-testid="stVerticalBlock"]:has(${MAP})`)
    const deck = deckOf(block?.querySelector(`${MAP} canvas`))
    const view = deck?.isInitialized && deck.getViewports()[0]
    if (!view) return
    // Kept on the element, since this function runs anew whenever the page does.
    const notes = parentElement.dataset
    const place = [view.longitude, view.latitude, view.zoom].map(value => value.toFixed(5)).join()
    notes.reported ??= place
    if (place == notes.seen && place != notes.reported) {
      notes.reported = place
      setStateValue("view", { bounds: view.getBounds(), zoom: view.zoom })
    }
    notes.seen = place
  }, LOOK_EVERY_MS)
  return () => clearInterval(timer)
}
