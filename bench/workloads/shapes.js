// Small objects and calls, nearly all in code that V8 has compiled.
function grow(depth) {
  return depth === 0 ? null : { left: grow(depth - 1), right: grow(depth - 1), depth };
}

function weigh(tree) {
  return tree === null ? 0 : tree.depth + weigh(tree.left) + weigh(tree.right);
}

let sum = 0;
for (let round = 0; round < 3000; round++) sum += weigh(grow(8 + (round % 5)));
console.log(sum);
