// A SoapySDR driver for tests, "driver=trial". It hears two tones, on 145.001 MHz and 433.001 MHz, and has a spike at its
// centre. With "stamps=1" its reads have times. It obeys a file `order` in its folder, and then removes that:
// `overflow SECONDS`, `drop SECONDS`, `dbfs LEVEL`, `crash` or `hang`.
//
// With "like=Airspy" or "like=HackRF" it has that radio's stages, whose gain is not what its driver reports.

#include <SoapySDR/Device.hpp>
#include <SoapySDR/Registry.hpp>
#include <algorithm>
#include <chrono>
#include <complex>
#include <csignal>
#include <cstdio>
#include <map>
#include <numeric>
#include <stdexcept>
#include <thread>

using namespace SoapySDR;
using Clock = std::chrono::steady_clock;
using Names = std::vector<std::string>;

class Trial : public Device {
  static constexpr size_t BUFFER = 2500;
  bool has_stamps;
  std::string like;
  std::map<std::string, double> stages;
  double rate = 1, center = 0, dbfs = -40;
  long long index = 0;
  Clock::time_point start;

  // Whether it must report an overflow.
  bool obey() {
    char word[16] = "";
    double number = 0;
    FILE* file = fopen("order", "r");
    if (!file) return false;
    int fields = fscanf(file, "%15s %lf", word, &number);
    fclose(file);
    if (fields < 1) return false;
    remove("order");
    std::string order = word;
    if (order == "crash") raise(SIGKILL);
    if (order == "hang") std::this_thread::sleep_for(std::chrono::hours(1));
    if (order == "dbfs") dbfs = number;
    if (order == "overflow" || order == "drop") index += llround(number * rate);
    return order == "overflow";
  }

  // The gain from antenna to ADC.
  double real_gain() {
    // What each step of an R820T adds, in tenths of a decibel.
    static const int LNA[] = {9, 13, 40, 38, 13, 31, 22, 26, 31, 26, 14, 19, 5, 35, 13};
    static const int MIX[] = {5, 10, 10, 19, 9, 10, 25, 17, 10, 8, 16, 13, 6, 3, -8};
    if (like == "HackRF") return stages["AMP"] + (int(stages["LNA"]) & ~7) + (int(stages["VGA"]) & ~1) - 40;
    if (like == "Airspy")
      return std::accumulate(LNA, LNA + int(stages["LNA"]), std::accumulate(MIX, MIX + int(stages["MIX"]), 0)) / 10.0;
    return stages["TUNER"];
  }

 public:
  explicit Trial(const Kwargs& arguments)
      : has_stamps(arguments.count("stamps")), like(arguments.count("like") ? arguments.at("like") : "Trial radio") {
    puts("a driver may print");
    fflush(stdout);
  }
  ~Trial() override { fclose(fopen("closed", "w")); }

  std::string getHardwareKey() const override { return like; }
  size_t getNumChannels(int direction) const override { return direction == SOAPY_SDR_RX; }
  Names listAntennas(int, size_t) const override { return {"A", "B"}; }
  void setAntenna(int, size_t, const std::string& name) override { fprintf(stderr, "antenna %s\n", name.c_str()); }
  void writeSetting(const std::string& key, const std::string& value) override {
    fprintf(stderr, "setting %s is %s\n", key.c_str(), value.c_str());
  }
  RangeList getSampleRateRange(int, size_t) const override { return {Range(125e3, 125e3), Range(250e3, 250e3)}; }
  void setSampleRate(int, size_t, double hertz) override { rate = hertz; }
  double getSampleRate(int, size_t) const override { return rate; }
  RangeList getFrequencyRange(int, size_t) const override { return {Range(24e6, 1766e6)}; }
  void setFrequency(int, size_t, double hertz, const Kwargs&) override {
    if (hertz < 24e6 || hertz > 1766e6) throw std::runtime_error("the PLL does not lock");
    center = hertz;
  }
  double getFrequency(int, size_t) const override { return center; }
  Names listGains(int, size_t) const override {
    return like == "HackRF" ? Names{"LNA", "AMP", "VGA"} : like == "Airspy" ? Names{"LNA", "MIX", "VGA"} : Names{"TUNER"};
  }
  Range getGainRange(int, size_t, const std::string& stage) const override {
    if (like == "HackRF") return stage == "LNA" ? Range(0, 40, 8) : stage == "AMP" ? Range(0, 14, 14) : Range(0, 62, 2);
    return Range(0, like == "Airspy" ? 15 : 40);
  }
  void setGain(int, size_t, const std::string& stage, double value) override { stages[stage] = value; }
  double getGain(int, size_t, const std::string& stage) const override { return stages.count(stage) ? stages.at(stage) : 0; }

  Stream* setupStream(int, const std::string& format, const std::vector<size_t>&, const Kwargs&) override {
    if (format != "CF32") throw std::runtime_error("only CF32");
    return reinterpret_cast<Stream*>(this);
  }
  size_t getStreamMTU(Stream*) const override { return BUFFER; }
  int activateStream(Stream*, int, long long, size_t) override {
    start = Clock::now();
    return 0;
  }

  int readStream(Stream*, void* const* buffers, size_t count, int& flags, long long& time, long) override {
    if (obey()) return -4;
    std::this_thread::sleep_until(start + std::chrono::duration<double>((index + count) / rate));
    flags = has_stamps ? SOAPY_SDR_HAS_TIME : 0;
    time = llround(index * 1e9 / rate);
    double gain = real_gain();
    float scale = like == "Airspy" ? 0.5 : 1;
    for (size_t n = 0; n < count; n++, index++) {
      std::complex<double> sum = 0.01;
      for (double tone : {145.001e6, 433.001e6})
        if (std::abs(tone - center) < rate / 2)
          sum += std::polar(pow(10, (dbfs + gain) / 20), 2 * M_PI * fmod((tone - center) * index, rate) / rate);
      static_cast<std::complex<float>*>(buffers[0])[n] = {scale * std::clamp<float>(sum.real(), -1, 1),
                                                          scale * std::clamp<float>(sum.imag(), -1, 1)};
    }
    return count;
  }
};

static KwargsList find(const Kwargs& asked) {
  if (asked.count("serial") && asked.at("serial") != "7") return {};
  return {{{"label", "Trial \"radio\"\n#7"}, {"serial", "7"}}};
}

static Device* make(const Kwargs& arguments) { return new Trial(arguments); }

static Registry registration("trial", &find, &make, SOAPY_SDR_ABI_VERSION);
