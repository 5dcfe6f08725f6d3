using UnityEditor;
using UnityEditor.SceneManagement;
using UnityEngine;

namespace Kinesic.Tests
{
    public static class SelfTestScene
    {
        const string Path = "Assets/SelfTest.unity";

        /// <summary>Makes the only scene of the build.</summary>
        public static void Make()
        {
            var scene = EditorSceneManager.NewScene(NewSceneSetup.EmptyScene);
            var holder = new GameObject("Self-test");
            holder.AddComponent<AudioListener>();
            holder.AddComponent<SelfTest>();
            EditorSceneManager.SaveScene(scene, Path);
            EditorBuildSettings.scenes = new[] { new EditorBuildSettingsScene(Path, true) };
            PlayerSettings.runInBackground = true;
        }
    }
}
