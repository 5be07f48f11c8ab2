-- Run by pandoc.py: one line of JSON in, and one out, until the input ends.
-- The result travels as hexadecimal, since Windows would change the line ends inside a DOCX.
local hex = {}
for byte = 0, 255 do hex[string.char(byte)] = ("%02x"):format(byte) end

-- Printed output shrinks to fit a Word page, since wrapped lines would break its columns.
local LETTERS_IN_ONE_POINT_TYPE = 700
local function fitted(block)
  if not block.classes:includes("text") then return nil end
  local lines, widest = {}, 1
  for line in (block.text .. "\n"):gmatch("(.-)\n") do
    widest = math.max(widest, utf8.len(line))
    local escaped = line:gsub("[&<>]", { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;" })
    table.insert(lines, '<w:t xml:space="preserve">' .. escaped:gsub("%c", " ") .. "</w:t>")
  end
  local half_points = math.min(20, 2 * LETTERS_IN_ONE_POINT_TYPE // widest)
  return pandoc.RawBlock("openxml", ([[<w:p><w:pPr><w:pStyle w:val="SourceCode"/><w:keepLines/>
    </w:pPr><w:r><w:rPr><w:rStyle w:val="VerbatimChar"/><w:sz w:val="%d"/></w:rPr>%s</w:r></w:p>]])
    :format(half_points, table.concat(lines, "<w:br/>")))
end

-- The position of the bar that closes the one at `first`, within the same brackets and row.
local OPENING = { ["("] = true, ["["] = true, ["{"] = true, ["\\{"] = true, ["\\left"] = true }
local CLOSING = { [")"] = true, ["]"] = true, ["}"] = true, ["\\}"] = true, ["\\right"] = true }
local function is_sized(token)
  return token == "\\left" or token == "\\right" or token == "\\middle"
    or (token or ""):find("^\\[Bb]igg?[lrm]?$")
end
local function partner(tokens, first, closer)
  local depth = 0
  for k = first + 1, #tokens do
    local token = tokens[k].name
    if depth == 0 and token == closer and not is_sized(tokens[k - 1].name) then
      local opens_another = k == first + 1 or tokens[k - 1].name:find("^[<>=+,-]$")
      return not opens_another and k or nil
    end
    if not is_sized(tokens[k - 1].name) then
      depth = depth + (OPENING[token] and 1 or CLOSING[token] and -1 or 0)
    end
    if depth < 0 or token == "&" or token == "\\\\" then return nil end
  end
end

-- Pandoc takes the bars of |x| for relations, and spaces them so, unless they are \left and \right.
-- One with no partner, as in P(a | b), is a relation, which LibreOffice prints as "or" unless named.
local BARS = { ["|"] = "|", ["\\|"] = "\\|", ["\\lvert"] = "\\rvert", ["\\vert"] = "\\vert" }
local function with_paired_bars(tex)
  if not (tex:find("|") or tex:find("vert")) or tex:find("\\begin{array}") then return tex end
  local tokens, at = {}, 1
  tex = tex:gsub("%f[|\\]||([^|]+)||", "\\|%1\\|")
  while at <= #tex do
    local name = tex:match("^\\text%a*%b{}", at) or tex:match("^\\%a+", at) or tex:match("^\\?.", at)
    local text = name .. tex:match("^%s*", at + #name)
    table.insert(tokens, { name = name, text = text })
    at = at + #text
  end
  for k, token in ipairs(tokens) do
    local closer = not is_sized(k > 1 and tokens[k - 1].name or nil) and BARS[token.name]
    local last = closer and partner(tokens, k, closer)
    if last then
      local is_norm = closer == "\\|" -- With \left, Typst would get the sign for "parallel".
      token.text = is_norm and "\\lVert " or "\\left|"
      tokens[last] = { name = "paired", text = is_norm and "\\rVert " or "\\right|" }
    elseif closer == "|" and tokens[k + 1] and not tokens[k + 1].name:find("[_^]") then
      token.text = "\\mid "
    end
  end
  return table.concat(pandoc.List(tokens):map(function(token) return token.text end))
end

-- Pandoc drops the braces of 0{,}5, and Typst and Word would then put a space after the comma.
local TIGHT_COMMA = { typst = "%1\\text{,}%2", docx = "\\text{%1,%2}" }

-- Pandoc names no size of page, and an editor then takes that of its own country, or of the USA.
local PAGES = { a4 = 'w:w="11906" w:h="16838"', ["us-letter"] = 'w:w="12240" w:h="15840"' }
local MARGINS = 'w:top="1440" w:right="1440" w:bottom="1440" w:left="1440" '
  .. 'w:header="720" w:footer="720" w:gutter="0"'
local function on_page(docx, page)
  local ending = ("<w:pgSz %s/><w:pgMar %s/></w:sectPr>"):format(PAGES[page], MARGINS)
  local entries = pandoc.List(pandoc.zip.Archive(docx).entries):map(function(entry)
    if entry.path ~= "word/document.xml" then return entry end
    local xml = entry:contents():gsub("</w:sectPr>", ending)
    return pandoc.zip.Entry(entry.path, xml, entry.modtime)
  end)
  return pandoc.zip.Archive(entries):bytestring()
end

local function convert(job)
  local options = { wrap_text = "none", html_math_method = "mathjax" }
  local messages, result = pandoc.log.silence(function()
    local document = pandoc.read(job.text, job.from)
    local needs_mending = job.text:find("{,}") or job.text:find("|") or job.text:find("vert")
    if TIGHT_COMMA[job.to] and needs_mending then
      document = document:walk({ Math = function(formula)
        formula.text = with_paired_bars(formula.text):gsub("(%d+){,}(%d+)", TIGHT_COMMA[job.to])
        return formula
      end })
    end
    if job.to == "docx" then
      if job.text:find("```text", 1, true) then document = document:walk({ CodeBlock = fitted }) end
      document.meta.lang = job.language
      options.highlight_method = "none" -- As in the PDF. Its styles take a sixth of the time.
    end
    local written = pandoc.write(document, job.to, options)
    if job.to == "docx" then return on_page(written, job.page) end
    if job.to ~= "typst" then return written end
    return (written:gsub('(%d )upright%(","%)', '%1class("normal", \\,)'))
  end)
  for _, message in ipairs(messages) do
    local fields = pandoc.json.decode(pandoc.json.encode(message))
    if fields.verbosity ~= "INFO" then error(fields.pretty or pandoc.json.encode(message), 0) end
  end
  return (result:gsub(".", hex))
end

for line in io.lines() do
  local done, result = pcall(convert, pandoc.json.decode(line))
  print(pandoc.json.encode(done and { result = result } or { error = tostring(result) }))
  io.stdout:flush()
end
