// Writes cpu.pprof and heap.pprof, with inlining, recursion and memory that is freed.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"sort"
)

var kept [][]byte

func mix(value uint32) uint32 { return value*1664525 + value>>7 }

func price(count int) (sum uint32) {
	numbers := make([]int, count)
	for i := range numbers {
		sum = mix(sum + uint32(i))
		numbers[i] = int(sum)
	}
	sort.Ints(numbers)
	return
}

func order(depth int) uint32 {
	kept = append(kept, make([]byte, 100000*depth))
	if depth == 0 {
		return price(2000000)
	}
	return order(depth-1) + price(200000)
}

func main() {
	runtime.MemProfileRate = 1
	cpu, _ := os.Create("cpu.pprof")
	pprof.StartCPUProfile(cpu)
	order(4)
	pprof.StopCPUProfile()
	runtime.GC()
	heap, _ := os.Create("heap.pprof")
	pprof.WriteHeapProfile(heap)
}
