#include "kube/client/client.hpp"
