#include "dataset/change/delivery.h"
