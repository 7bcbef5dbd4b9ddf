// A SoapySDR driver for tests, "driver=trial". It hears two tones, on 145.001 MHz and 433.001 MHz, and has a spike at its
// centre. With "stamps=1" its reads have times. It obeys a file `order` in its folder, and then removes that:
// `overflow SECONDS`, `drop SECONDS`, `dbfs LEVEL`, `crash` or `hang`.

#include <SoapySDR/Device.hpp>
#include <SoapySDR/Registry.hpp>
#include <algorithm>
#include <chrono>
#include <complex>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <thread>

using namespace SoapySDR;
using Clock = std::chrono::steady_clock;
using Names = std::vector<std::string>;

class Trial : public Device {
  static constexpr size_t BUFFER = 2500;
  bool has_stamps;
  double rate = 1, center = 0, gain = 0, dbfs = -40;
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

 public:
  explicit Trial(const Kwargs& arguments) : has_stamps(arguments.count("stamps")) {
    puts("a driver may print");
    fflush(stdout);
  }
  ~Trial() override { fclose(fopen("closed", "w")); }

  std::string getHardwareKey() const override { return "Trial radio"; }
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
  Names listGains(int, size_t) const override { return {"TUNER"}; }
  Range getGainRange(int, size_t, const std::string&) const override { return Range(0, 40); }
  void setGain(int, size_t, const std::string&, double db) override { gain = db; }
  double getGain(int, size_t, const std::string&) const override { return gain; }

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
    for (size_t n = 0; n < count; n++, index++) {
      std::complex<double> sum = 0.01;
      for (double tone : {145.001e6, 433.001e6})
        if (std::abs(tone - center) < rate / 2)
          sum += std::polar(pow(10, (dbfs + gain) / 20), 2 * M_PI * fmod((tone - center) * index, rate) / rate);
      static_cast<std::complex<float>*>(buffers[0])[n] = {std::clamp<float>(sum.real(), -1, 1),
                                                          std::clamp<float>(sum.imag(), -1, 1)};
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
