// Strings, containers and the allocator: library calls through the PLT.
#include <cstdio>
#include <map>
#include <sstream>
#include <string>
#include <vector>

int main() {
    std::map<std::string, std::vector<int>> index;
    unsigned state = 1;
    for (int line = 0; line < 10000; line++) {
        std::ostringstream text;
        for (int i = 0; i < 8; i++) text << 'w' << (state = state * 1664525 + 1013904223) % 9973 << ' ';
        std::istringstream words(text.str());
        // Near a page's end memcmp takes a longer way, which would move the count by up to 4%.
        for (alignas(4096) std::string word; words >> word;) index[word].push_back(line);
    }
    std::printf("%zu\n", index.size());
}
