// Shortest paths over a random road map: templates, lambdas and virtual calls, mostly inlined.
#include <algorithm>
#include <cstdio>
#include <memory>
#include <queue>
#include <random>
#include <unordered_map>
#include <vector>

namespace {

struct Road {
    int to, length;
};

struct Vehicle {
    virtual ~Vehicle() = default;
    virtual long minutes(const Road &road) const = 0;
};

struct Car : Vehicle {
    long minutes(const Road &road) const override { return road.length / 3 + 2; }
};

struct Bicycle : Vehicle {
    long minutes(const Road &road) const override { return road.length; }
};

using Map = std::vector<std::vector<Road>>;

long median_trip(const Map &map, int start, const Vehicle &vehicle) {
    using Arrival = std::pair<long, int>;
    std::priority_queue<Arrival, std::vector<Arrival>, std::greater<>> pending;
    std::unordered_map<int, long> reached;
    for (pending.push({0, start}); !pending.empty();) {
        auto [time, town] = pending.top();
        pending.pop();
        if (!reached.emplace(town, time).second) continue;
        for (const Road &road : map[town])
            if (!reached.count(road.to)) pending.push({time + vehicle.minutes(road), road.to});
    }
    std::vector<Arrival> arrivals;
    for (auto [town, time] : reached) arrivals.emplace_back(time, town);
    std::sort(arrivals.begin(), arrivals.end(), [](auto a, auto b) { return a.first < b.first; });
    return arrivals[arrivals.size() / 2].first;
}

} // namespace

int main() {
    std::mt19937 random(1);
    Map map(5000);
    for (auto &roads : map)
        for (int i = 0; i < 5; i++) roads.push_back({int(random() % map.size()), int(random() % 90)});
    std::unique_ptr<Vehicle> vehicles[] = {std::make_unique<Car>(), std::make_unique<Bicycle>()};
    long sum = 0;
    for (int start = 0; start < 160; start++) sum += median_trip(map, start, *vehicles[start % 2]);
    std::printf("%ld\n", sum);
}
