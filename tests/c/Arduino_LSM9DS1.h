// As much of Arduino and of its IMU library as the sketch calls: a board at rest, for 20 s.

#include <cstdio>

static unsigned long nowUs;
static unsigned long micros() { return nowUs; }
static void delay(unsigned long ms) { nowUs += 1000 * ms; }

static struct {
  void begin(int) {}
  void print(const char *text) { fputs(text, stdout); }
  void println(const char *text) { puts(text); }
} Serial;

static struct {
  int begin() { return 1; }
  int readAcceleration(float &x, float &y, float &z) { return x = 0, y = 0, z = 1, 1; }
  int readGyroscope(float &x, float &y, float &z) { return x = 0, y = 0, z = 10, 1; }
} IMU;

void setup();
void loop();

int main() {
  for (setup(); nowUs <= 20000000; nowUs += 500) loop();
}
