// Prints what the wearer is doing, on an Arduino Nano 33 BLE. Copy model.c and model.h beside this file.
// For another board, change the library. Train on recordings from the same board, worn in the same way.

#include <Arduino_LSM9DS1.h>
#include <math.h>
#include <string.h>

#include "model.h"

static const float M_S2_PER_G = 9.80665f, RAD_PER_DEGREE = 0.01745329f;
static const unsigned long PERIOD_US = (unsigned long)(1e6 / MTM_RATE_HZ + 0.5);

static mtm_recognizer recognizer;
static unsigned long lastUs;

// The board has an accelerometer and a gyroscope. Any other stream stays absent.
static void readStream(const char *sensor, float *xyz) {
  float scale = NAN;
  xyz[0] = xyz[1] = xyz[2] = NAN;
  if (!strcmp(sensor, "acc") && IMU.readAcceleration(xyz[0], xyz[1], xyz[2])) scale = M_S2_PER_G;
  if (!strcmp(sensor, "gyro") && IMU.readGyroscope(xyz[0], xyz[1], xyz[2])) scale = RAD_PER_DEGREE;
  for (int axis = 0; axis < 3; axis++) xyz[axis] *= scale;
}

void setup() {
  Serial.begin(115200);
  while (!IMU.begin()) {
    Serial.println("The IMU does not answer.");
    delay(1000);
  }
  mtm_start(&recognizer);
  lastUs = micros();
}

void loop() {
  if (micros() - lastUs < PERIOD_US) return;
  lastUs += PERIOD_US;

  // The board is one device, so it feeds the model's first view.
  float readings[3 * MTM_STREAMS];
  for (int stream = 0; stream < MTM_STREAMS; stream++) {
    bool onBoard = !strcmp(mtm_streams[stream].view, mtm_streams[0].view);
    readStream(onBoard ? mtm_streams[stream].sensor : "", readings + 3 * stream);
  }

  mtm_result result;
  if (!mtm_push(&recognizer, readings, &result)) return;
  Serial.println(mtm_labels[result.label]);
  if (result.has_event) {
    Serial.print("Event: ");
    Serial.println(mtm_labels[result.event.label]);
  }
}
