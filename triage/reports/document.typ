#let given = json(bytes(sys.inputs.content))
#let muted = rgb("#55606c")
#let rule = 0.4pt + rgb("#c9d0d8")
#let scripts = (
  "Arabic", "Hebrew", "Armenian", "Georgian", "Ethiopic", "Devanagari", "Bengali", "Gujarati",
  "Gurmukhi", "Oriya", "Tamil", "Telugu", "Kannada", "Malayalam", "Sinhala", "Thai", "Lao",
  "Khmer", "Myanmar", "Thaana",
)

#set document(title: given.title)
#set text(
  font: ("Noto Sans", ..scripts.map(name => "Noto Sans " + name), "WenQuanYi Micro Hei"),
  size: 9pt,
)
#set page(
  paper: "a4",
  margin: (x: 18mm, top: 16mm, bottom: 20mm),
  footer: context text(7.5pt, muted, grid(
    columns: (1fr, auto),
    gutter: 12pt,
    given.footer,
    [Not a certified medical device · Page #counter(page).display("1 of 1", both: true)],
  )),
  foreground: rotate(-35deg, text(80pt, rgb("#e0322660"), weight: "bold", given.stamp)),
)
#show heading: set text(11.5pt)
#show heading: set block(above: 16pt, below: 8pt)
// A long id or word must wrap, not run off the page.
#show regex("[!-~]{72,}"): it => it.text.clusters().map(box).join()

#let stacks(it) = {
  let count = it.labels.len()
  let places = calc.max(count, 12)
  let tall = 70pt
  let column(index) = stack(dir: btt, ..it.series.map(((_, colour, counts)) => {
    rect(width: 100%, height: tall * counts.at(index) / it.most, fill: rgb(colour))
  }))
  let step = calc.ceil(places / 8)
  let label(index) = grid.cell(
    colspan: calc.min(step, places - index),
    inset: (top: 4pt),
    box(width: 60pt, text(7pt, muted, it.labels.at(index))),
  )
  block(breakable: false, {
    text(8pt, muted)[Scans for each #it.step of arrival. The tallest column is #it.most]
    h(1fr)
    for (name, colour, _) in it.series [#h(8pt) #box(square(size: 6pt, fill: rgb(colour))) #name]
    grid(
      columns: (1fr,) * places,
      rows: (tall, auto),
      column-gutter: 1.5pt,
      align: bottom + left,
      ..range(places).map(index => if index < count { column(index) }),
      grid.hline(stroke: rule),
      ..range(0, count, step: step).map(label),
    )
  })
}

#let draw(it) = if it.kind == "heading" {
  heading(it.text)
} else if it.kind == "note" {
  block(text(8pt, muted, it.text))
} else if it.kind == "banner" {
  let colour = rgb(it.colour)
  block(width: 100%, inset: 8pt, fill: colour.lighten(90%), stroke: (left: 3pt + colour), {
    text(11pt, weight: "bold", it.text)
  })
} else if it.kind == "facts" {
  grid(
    columns: (auto, 1fr),
    column-gutter: 10pt,
    row-gutter: 7pt,
    ..it.rows.map(((name, value)) => (text(muted, name), value)).flatten(),
  )
} else if it.kind == "table" {
  table(
    columns: (1fr, ..(auto,) * (it.columns.len() - 1)),
    stroke: (_, _) => (bottom: rule),
    inset: (x: 6pt, y: 4pt),
    align: (column, _) => if column < it.left { left } else { right },
    table.header(..it.columns.map(name => text(8pt, muted, name))),
    ..it.rows.flatten(),
  )
} else if it.kind == "bars" {
  block(breakable: false, {
    strong(it.title)
    grid(
      columns: (auto, auto, 1fr),
      column-gutter: 6pt,
      row-gutter: 4pt,
      align: (left + horizon, right + horizon, left + horizon),
      ..it.rows.map(((name, count, share)) => {
        (name, count, rect(width: share * 100%, height: 8pt, fill: rgb(it.colour)))
      }).flatten(),
    )
  })
} else if it.kind == "stacks" {
  stacks(it)
} else if it.kind == "picture" {
  block(breakable: false, stack(
    spacing: 4pt,
    image(bytes(it.svg), format: "svg", width: 100%, alt: it.caption),
    text(8pt, muted, it.caption),
  ))
} else {
  grid(columns: (1fr,) * it.blocks.len(), column-gutter: 14pt, ..it.blocks.map(draw))
}

#text(17pt, weight: "bold", given.title)
#for one in given.blocks { draw(one) }
