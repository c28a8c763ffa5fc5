-- Generators and errors. Lua does both with longjmp.
local yield, pcall, error = coroutine.yield, pcall, error

local function multiples(step, count)
  return coroutine.wrap(function()
    for i = 1, count do
      yield(i * step)
    end
  end)
end

local function check(value)
  if value % 5 == 0 then
    error(value)
  end
  return value
end

local sum = 0
for step = 1, 12 do
  for value in multiples(step, 100000) do
    sum = sum + (pcall(check, value) and 1 or 2)
  end
end
print(sum)
