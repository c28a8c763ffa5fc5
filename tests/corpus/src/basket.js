function weigh(count) {
    let sum = 0;
    for (let i = 0; i < count; i++) sum += Math.sqrt(i);
    return sum;
}
function pack(depth) {
    return weigh(3e6) + (depth ? pack(depth - 1) : 0);
}
const shuffled = Array.from({ length: 4e4 }, (_, i) => (i * 7919) % 10007);
shuffled.sort((a, b) => a - b);
console.log(pack(5));
