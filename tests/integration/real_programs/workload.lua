-- Calls, tables, sorting and the random generator.
local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
print(fibonacci(25))
math.randomseed(42)
local numbers = {}
for i = 1, 30000 do numbers[i] = math.random(1 << 40) end
table.sort(numbers, function(a, b) return a > b end)
print(numbers[1], numbers[15000], table.unpack(table.move(numbers, 5, 7, 1, {})))

-- Integer and floating arithmetic at the edges.
print(math.maxinteger + 1, math.mininteger // -1, -7 // 2, -7 % 3, 7.5 % -2, 1 << 64, -1 >> 1)
print(2^53 == 2^53 + 1, math.maxinteger < 2^63, math.tointeger(2^62), 1 / 0, 0x.8p3, 1e15 // 3)
print(("%a %.17g %5.2f %g %q"):format(0.1, math.pi, math.exp(3), math.sin(1e6), 1 / 3))
local inside = 0
for y = -1, 1, 1 / 40 do
  for x = -2, 1, 1 / 40 do
    local re, im, steps = 0, 0, 0
    while steps < 60 and re * re + im * im < 4 do
      re, im, steps = re * re - im * im + x, 2 * re * im + y, steps + 1
    end
    inside = inside + steps // 60
  end
end
print(inside)

-- Strings, patterns and packing.
local words = {}
for i = 1, 5000 do words[i] = ("%x"):format(i * 2654435761 % 65521):rep(i % 3 + 1, "-") end
local text = table.concat(words, " ")
print(#text, select(2, text:gsub("%f[%w](%a+)%-%1", string.upper)), text:find("(%d%d)%-(%x+) a"))
print(string.unpack("<i3 d z s2", string.pack("<i3 d z s2", -5, 2.5, "zero", "counted")))
print(utf8.char(228, 8364, 128512), utf8.len("ä€😀"), utf8.codepoint("€"))

-- Errors and coroutines, which use longjmp.
local caught = 0
for i = 1, 20000 do
  local ok, problem = pcall(error, { code = i })
  caught = caught + (ok and 0 or problem.code)
end
print(caught, pcall(string.rep), pcall(function() return #nil end))
local function overflow() return 1 + overflow() end
print((pcall(overflow)), load("x = = 1"))
local function permute(items, n)
  if n <= 1 then return coroutine.yield(table.concat(items)) end
  for i = 1, n do
    items[n], items[i] = items[i], items[n]
    pcall(permute, items, n - 1)
    items[n], items[i] = items[i], items[n]
  end
end
local count, last = 0, nil
for order in coroutine.wrap(function() permute({ 1, 2, 3, 4, 5, 6, 7 }, 7) end) do
  count, last = count + 1, order
end
print(count, last)

-- Metatables, closing, the collector and binary chunks.
local Point = {}
Point.__add = function(a, b) return setmetatable({ x = a.x + b.x }, Point) end
Point.__close = function(point) print("closed", point.x) end
do
  local sum <close> = setmetatable({ x = 1 }, Point) + { x = 2 }
end
local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
for _, mode in ipairs({ "generational", "incremental" }) do
  collectgarbage(mode)
  local weak, finalised = setmetatable({}, { __mode = "v" }), 0
  for i = 1, 100 do
    weak[i] = setmetatable(tree(8), { __gc = function() finalised = finalised + 1 end })
  end
  collectgarbage()
  collectgarbage()
  print(mode, finalised, next(weak))
end
print(load(string.dump(function(a, ...) return a * select("#", ...) end))(7, 1, 2, 3))
print("done")
