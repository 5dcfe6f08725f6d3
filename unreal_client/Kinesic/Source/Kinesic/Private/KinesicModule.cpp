#include "KinesicText.h"
#include "Modules/ModuleManager.h"

DEFINE_LOG_CATEGORY(LogKinesic);

IMPLEMENT_MODULE(FDefaultModuleImpl, Kinesic)
