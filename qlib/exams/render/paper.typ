// The sheet, the worked solution and the rubric. pdf.py supplies the paper.
#import "fonts.typ": mono, serif
#let paper = json(bytes(sys.inputs.paper))
#let kind = sys.inputs.kind
#let words = paper.words
#let title = words.title.at(kind)
#let margin = 2.2cm
#let grey = luma(90)
#let faint = 0.4pt + luma(185)
#let accent = rgb("#1b4f80")

// Only for what pandoc made of a question's Markdown.
#let markup(source) = eval(source, mode: "markup", scope: (horizontalrule: line(length: 100%)))
#let aside(body) = text(size: 9.5pt, fill: grey, weight: "regular", body)

#set document(title: title, date: none)
#set text(font: serif, size: 11pt, lang: paper.language)
#set page(
  paper: paper.page,
  margin: margin,
  footer: context aside(grid(
    columns: (1fr, auto),
    gutter: 1em,
    if kind != "rubric" { words.footer },
    counter(page).display(both: true, (page, pages) => {
      words.page.replace("{page}", str(page)).replace("{pages}", str(pages))
    }),
  )),
)
#set page(height: auto) if paper.one-page
#set table(stroke: none, inset: (x: 7pt, y: 4pt))
#set table.hline(stroke: 0.5pt)
#show raw: set text(font: mono)
#show raw.where(block: true): block.with(fill: luma(246), inset: 7pt, width: 100%)
#show raw.where(block: true, lang: "text"): it => layout(room => {
  // Printed output shrinks rather than wraps, since its columns must stay in line.
  let widest = calc.max(1, ..it.lines.map(line => line.text.clusters().len()))
  let share = (room.width - 16pt) / measure("0" * widest).width
  block(breakable: it.lines.len() > 40, text(size: calc.min(1, share) * 1em, it))
})
#show math.equation.where(block: false): it => {
  // A short formula stays on one line. Its pieces are counted, since measuring it is slow.
  if it.body.at("children", default: ()).len() < 24 { box(it) } else { it }
}
#show heading: set text(size: 13pt, fill: accent)
#show heading: set block(above: 1.7em, below: 0.9em)

#let figures(all) = for it in all {
  align(center, block(layout(room => image(
    bytes(it.svg),
    format: "svg",
    alt: it.alt,
    width: calc.min(it.inches * 1in, room.width),
  ))))
}

#let options(answer) = grid(
  columns: (1.6em, 1fr),
  row-gutter: 0.8em,
  ..answer.options.map(it => (strong[#it.letter.], markup(it.text))).flatten(),
)

#let answer-space(task) = {
  let lines = if task.lines > 0 {
    block(above: 0.4em, grid(
      columns: 1fr,
      rows: (0.7cm,) * task.lines,
      stroke: (bottom: faint),
      ..([],) * task.lines,
    ))
  }
  let boxes = for answer in task.boxes {
    let is-choice = answer.options != ()
    block(above: if is-choice { 1.1em } else { 0.7em }, breakable: false, {
      if is-choice { block(below: 0.7em, options(answer)) }
      grid(
        columns: (1fr, auto, if is-choice { 1.4cm } else { 3.8cm }),
        gutter: 0.8em,
        align: right + horizon,
        markup(answer.label),
        strong(answer.id),
        rect(width: 100%, height: 0.85cm, stroke: 0.7pt),
      )
    })
  }
  // Options are part of what is asked, so they follow it directly.
  if task.boxes.all(answer => answer.options != ()) { boxes + lines } else { lines + boxes }
}

#let marks(task) = {
  let rows = ()
  for answer in task.boxes {
    let key = if kind == "rubric" {
      if answer.options == () { words.right-number } else { words.right-letter }
    } else [
      #markup(answer.label): #strong(answer.answer)
      #if answer.tolerance != "0" [± #answer.tolerance]
    ]
    let mistakes = for (not-this, feedback) in answer.mistakes {
      linebreak()
      aside[#if kind == "rubric" { words.no-credit } else { not-this } #markup(feedback)]
    }
    // Which options are wrong differs from paper to paper, so the rubric has none.
    let choices = if kind == "solution" {
      for option in answer.options {
        linebreak()
        if option.mistake == none { strong[#option.letter. #markup(option.text)] } else {
          [#option.letter. #markup(option.text) #h(0.4em) #aside(markup(option.mistake))]
        }
      }
    }
    rows += (strong(answer.id), key + mistakes + choices, answer.points)
  }
  for (points, criterion) in task.rubric { rows += (words.written, markup(criterion), points) }
  set text(size: 10pt)
  block(breakable: false, table(
    columns: (1.7cm, 1fr, auto),
    align: (left, left, right),
    stroke: (y: faint),
    ..rows,
  ))
}

#let may-be-tall(section, task) = (
  section.figures + task.figures != ()
    or task.boxes.any(answer => answer.options != ())
    or "```" in section.text + task.ask
)

#let part(task) = {
  block(above: 1.3em, sticky: true, grid(
    columns: (1.7em, 1fr, 1.7cm),
    align: (left, left, right),
    strong[(#task.letter)], markup(task.ask), aside(task.points),
  ))
  if kind != "rubric" { figures(task.figures) }
  pad(left: 1.7em, if kind == "sheet" { answer-space(task) } else {
    if kind == "solution" {
      block(width: 100%, stroke: (left: 1.5pt + accent), inset: (left: 9pt, y: 3pt), {
        markup(task.solution)
        figures(task.solution-figures)
        // No syntax colours: they take a fifth of the time that a paper's PDFs need.
        if task.code != "" { raw(task.code, block: true) }
      })
    }
    marks(task)
  })
}

#block(text(size: 18pt, weight: "bold", fill: accent, title))
#grid(columns: (1fr, auto), gutter: 1em, paper.date, words.total)
#line(length: 100%, stroke: 0.7pt + accent)

#if kind == "rubric" [#words.whose-rubric #markup(paper.how-to-mark)] else {
  let name = if paper.name != "" { paper.name } else if kind == "sheet" {
    box(width: 9cm, height: 1.2em, stroke: (bottom: 0.5pt))
  }
  grid(
    columns: (2fr, 1fr),
    gutter: 1em,
    align: (bottom, bottom + right),
    if name != none [#strong(words.name) #name],
    [#strong(words.paper) #paper.id],
  )
  if kind == "sheet" { for line in paper.instructions { par(line) } }
}

#for section in paper.sections {
  let opening = {
    heading(grid(
      columns: (1fr, auto),
      gutter: 1em,
      align: bottom,
      section.heading,
      aside(section.points),
    ))
    if kind != "rubric" { markup(section.text) + figures(section.figures) }
  }
  // On the sheet, a part stays on one page with its answer space, and the first with the question.
  for (position, task) in section.tasks.enumerate() {
    let body = if position == 0 { opening } + part(task)
    let placed = block.with(above: if position == 0 { 2em } else { 1.3em })
    let breakable = kind != "sheet" or task.lines > 16 or paper.one-page
    // What is taller than a page must break, or its end would be lost. Measuring is slow.
    if breakable or not may-be-tall(section, task) { placed(body, breakable: breakable) } else {
      context {
        let height = measure(body, width: page.width - 2 * margin).height
        placed(body, breakable: height > page.height - 2 * margin)
      }
    }
  }
}
