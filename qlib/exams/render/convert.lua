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

-- Pandoc drops the braces of 0{,}5, and Typst and Word would then put a space after the comma.
local function with_tight_commas(document, format)
  local as_text = format == "typst" and "%1\\text{,}%2" or "\\text{%1,%2}"
  return document:walk({ Math = function(formula)
    formula.text = formula.text:gsub("(%d+){,}(%d+)", as_text)
    return formula
  end })
end

local function convert(job)
  local options = { wrap_text = "none", html_math_method = "mathjax" }
  local messages, result = pandoc.log.silence(function()
    local document = pandoc.read(job.text, job.from)
    if (job.to == "typst" or job.to == "docx") and job.text:find("{,}", 1, true) then
      document = with_tight_commas(document, job.to)
    end
    if job.to == "docx" then
      if job.text:find("```text", 1, true) then document = document:walk({ CodeBlock = fitted }) end
      document.meta.lang = job.language
    end
    local written = pandoc.write(document, job.to, options)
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
